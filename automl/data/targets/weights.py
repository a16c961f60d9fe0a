"""The column that says how much each row counts."""

import numpy as np

from automl.data.read.cells import text
from automl.data.read.numbers import read_numbers
from automl.data.read.table import Table
from automl.data.targets.answers import Answers
from automl.errors import InputError, counted, some

_LARGEST = 1e18


def weighed(answers: Answers, table: Table, name: str, footers: np.ndarray) -> Answers:
    """A row with a weight of 0 is as good as absent."""
    weights = read_numbers(table, name).values
    is_wrong = answers.present & ~footers & ~((weights == 0) | ((weights >= 1 / _LARGEST) & (weights <= _LARGEST)))
    if is_wrong.any():
        raise InputError(
            f"{table.name}, column {name!r}: {counted(is_wrong.sum(), 'row has', 'rows have')} no usable weight "
            f"({some(text(table.frame[name])[is_wrong].unique())}). "
            f"Give each 0, or from {1 / _LARGEST:g} to {_LARGEST:g}."
        )
    present = answers.present & (footers | (weights > 0))
    if not (present & ~footers).any():
        raise InputError(f"{table.name}, column {name!r}: every weight is zero. Give the rows that count a higher one.")
    return answers._replace(present=present, weights=weights)
