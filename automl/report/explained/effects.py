"""How a column acts: the mean prediction, were all rows to have each of its values."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from automl.data.bags.rows import Inputs, dense_of
from automl.data.columns import KINDS
from automl.data.dataset import TestSet
from automl.data.inputs.encode import decoded
from automl.predictor.predictor import Predictor
from automl.report.explained.placing import encoded_alone, placed
from automl.scoring.decisions import of_rows
from automl.spec.encoding import Column, TableEncoding
from automl.spec.layout import Layout

_ROWS = 300
_POINTS = 16
_LEVELS = 10
_CLASSES = 4  # that the column moves most


class Curve(NamedTuple):
    column: Column
    values: list[Any]  # numbers, or a category's values
    means: dict[str, list[float]]  # of the prediction, or by class


def curve(predictor: Predictor, encoding: TableEncoding, column: Column, test: TestSet) -> Curve | None:
    """None for a column whose values have no order and no names."""
    values = _values(encoding, column, test.inputs)
    if len(values) < 2:
        return None
    rows = np.random.default_rng(0).permutation(len(test.answers))[:_ROWS]
    alone = encoded_alone(
        encoding, column, pd.Categorical(pd.array(values, "str")) if column.levels else np.array(values)
    )
    # A date's weekday stays as it was, or the curve would jump with that of each point.
    parts = 1 if len(column.scales) > 1 and KINDS[column.kind].show is None else None
    means = []
    for point in range(len(values)):
        inputs = placed(test.inputs[rows], alone[np.full(len(rows), point)], encoding, column, slice(parts))
        means.append(np.average(predictor.predict_encoded(inputs), axis=0, weights=of_rows(test.weights, rows)))
    by_output, target = np.reshape(means, (len(values), -1)).T, predictor.target
    shown = np.argsort(-np.ptp(by_output, axis=1))[:_CLASSES] if target.positive is None else [target.positive]
    names = target.classes or (target.name,)
    return Curve(column, values, {names[output]: by_output[output].tolist() for output in shown})


def _values(encoding: TableEncoding, column: Column, inputs: Inputs) -> list[Any]:
    """Rounded, so that none is a cell."""
    if column.levels:
        return list(column.levels[:_LEVELS])
    if "value" not in column.scales:
        return []
    encoded = dense_of(inputs)[:, Layout.of(encoding).slots[column.name].numbers[0]].astype(np.float64)
    found = decoded(encoding, column, np.quantile(encoded, np.linspace(0.02, 0.98, _POINTS), method="nearest"))
    if not np.ptp(found):
        return []
    if common := column.whole_numbers.get("value"):
        return sorted(set(common) & set(found.round().tolist()))
    step = 10 ** (np.floor(np.log10(np.ptp(found))) - 2)
    return np.unique(np.round(found / step) * step).tolist()
