"""Guess whether a target is classes or a number."""

import re

import numpy as np
import pandas as pd

from automl.data.read import cells
from automl.data.read.numbers import has_leading_zeros, number_share, read_numbers
from automl.data.read.table import Table, words_of
from automl.scoring.metrics import metrics_of
from automl.spec.choices import TaskName
from automl.spec.settings import Settings

_MAX_NUMERIC_CLASSES = 20
_CODED = re.compile(
    r"\b(class|label|type|kind|category|code|id|rating|star|grade|score|level|quality|digit|cluster|stage|status|"
    r"severity|priority|rank|group|segment|species|outcome|diagnosis)(e?s)?\b"
)
_COUNTED = re.compile(r".*\b(count|cnt|qty|quantity|anzahl)\b.*|(n|nb|nr|no|num|number|total) .+")
_PLURAL = re.compile(r".*[^sui ]s( .*)?|.*\b(children|people)\b.*")


def guess_task(table: Table, name: str, settings: Settings) -> TaskName:
    written = cells.strings(table.frame[name])
    share = number_share(written)
    if settings.cut and share > 0:
        return "classification"
    if settings.task:
        return settings.task
    if settings.positive:
        return "classification"
    if share == 1 and settings.metric in metrics_of("regression"):
        return "regression"  # asking for RMSE on ratings from 1 to 5 says that they are numbers
    if share <= 0.9 or has_leading_zeros(written) or isinstance(table.frame[name].dtype, pd.CategoricalDtype):
        return "classification"
    values = read_numbers(table, name).values
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) <= 2:
        return "classification"
    if len(distinct) > min(_MAX_NUMERIC_CLASSES, len(values) / 5) or (distinct % 1).any():
        return "regression"
    wants_classes = settings.metric in metrics_of("classification")
    return "regression" if _is_count(name, distinct, counts) and not wants_classes else "classification"


def _is_count(name: str, distinct: np.ndarray, rows: np.ndarray) -> bool:
    """By its name, by its shape, or by some of each. `rows` has how often each of the sorted values occurs."""
    words = " ".join(words_of(name))
    if distinct[0] < 0:
        return False
    if _COUNTED.fullmatch(words):
        return True
    if _CODED.search(words):
        return False
    if _PLURAL.fullmatch(words):
        return _thins_out(rows[1:] if distinct[0] == 0 and len(rows) > 4 else rows, rows.max() / 3)  # zeros may abound
    # Codes that are numbered by their frequency fall from 0 too, which leaves a target of any other name unclear.
    is_clear = rows.argmax() > 0 or words in ("y", "target")
    return is_clear and distinct[0] == 0 and len(distinct) >= 7 and _thins_out(rows, max(3, rows.max() / 30))


def _thins_out(rows: np.ndarray, last: float) -> bool:
    """One peak, up to the noise of counting, and then a tail that ends below `last`."""
    peak, noise, steps = rows.argmax(), 3 * np.sqrt(rows[1:] + rows[:-1]), np.diff(rows)
    return bool((steps[:peak] > -noise[:peak]).all() and (steps[peak:] < noise[peak:]).all() and rows[-1] < last)
