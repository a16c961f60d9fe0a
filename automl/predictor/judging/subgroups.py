"""The score of each subgroup."""

import numpy as np
import pandas as pd

from automl.data.columns import KINDS
from automl.data.columns.survey import Survey
from automl.data.read.cells import categories
from automl.data.read.table import Table
from automl.predictor.judging.evaluation import Judged
from automl.spec.result import Scores

_MOST_NUMBERS = 12  # different ones. More are cut into quarters
_MOST_GROUPS = 50
_BLANK, _OTHERS = "(blank)", "(all others)"


def scores(judged: Judged, column: str, metric: str, threshold: float | None) -> dict[str, Scores]:
    groups = _groups(judged.table, judged.table.column(column, "Check --by."))
    return {name: judged.rows(rows).scores(metric, threshold) for name, rows in groups.items() if len(rows)}


def _groups(table: Table, name: str) -> dict[str, np.ndarray]:
    """The rows of each: numbers in their order, and other values from the commonest down."""
    survey = Survey(table)
    kind = survey.kind_of(name)
    values = survey.read(name, kind).values if kind else None
    if kind and isinstance(values, np.ndarray):
        return _of_numbers(values, kind)
    written = categories(table.frame[name])
    commonest = np.argsort(-np.bincount(written.codes), kind="stable")[:_MOST_GROUPS]
    groups = {written.categories[code] or _BLANK: np.flatnonzero(written.codes == code) for code in commonest}
    return groups | {_OTHERS: np.flatnonzero(~np.isin(written.codes, commonest))}


def _of_numbers(values: np.ndarray, kind: str) -> dict[str, np.ndarray]:
    is_blank, entry = np.isnan(values), KINDS[kind]
    show = entry.show if entry.show and not entry.is_number else entry.show_exactly
    ends = np.unique(values[~is_blank])
    if len(ends) > _MOST_NUMBERS:
        ends = np.unique(np.quantile(values[~is_blank], [0.25, 0.5, 0.75, 1], method="lower"))
    groups, bands = {}, pd.Series(np.searchsorted(ends, values))[~is_blank]
    for rows in bands.groupby(bands).groups.values():
        low, high = show(values[rows].min()), show(values[rows].max())
        groups[low if low == high else f"{low} to {high}"] = rows.to_numpy()
    return groups | {_BLANK: np.flatnonzero(is_blank)}
