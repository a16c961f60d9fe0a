"""What a kind of column is made of."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from automl.data.read import cells
from automl.data.read.numbers import has_leading_zeros, number_share
from automl.data.read.table import Table
from automl.spec.encoding import Column

READABLE = 0.9  # the share of its filled cells that a kind must be able to read, to detect a column
_SAMPLE = 5_000

Values = Any  # floats with NaN for a missing one, or a Categorical with ""


class Sample:
    """A column's training rows, with the measures that several kinds look at."""

    def __init__(self, column: pd.Series, rows: np.ndarray | None = None) -> None:
        self.name, self.dtype = str(column.name), column.dtype
        self._column, self._rows = column, np.arange(len(column)) if rows is None else rows

    @property
    def holds_numbers(self) -> bool:
        """Whether its file or DataFrame says so."""
        return pd.api.types.is_numeric_dtype(self.dtype) and not pd.api.types.is_bool_dtype(self.dtype)

    @cached_property
    def written(self) -> pd.Series:
        """A few thousand of its cells, as text."""
        spread = cells.text(self._column.iloc[self._rows[:: max(1, len(self._rows) // _SAMPLE)]])
        if (spread == "").mean() <= 0.9:
            return spread
        return self._all[self._all != ""][:_SAMPLE]

    @cached_property
    def number_share(self) -> float:
        return 0.0 if has_leading_zeros(self.written) else number_share(self.written)

    @cached_property
    def filled(self) -> int:
        return len(self._filled)

    @cached_property
    def distinct(self) -> int:
        return self._filled.nunique()

    @property
    def repeats(self) -> bool:
        """Whether its values repeat as those of a category do."""
        return self.distinct <= max(2, 0.25 * self.filled) or self.distinct < min(50, 0.9 * self.filled)

    @cached_property
    def _all(self) -> pd.Series:
        return cells.text(self._column.iloc[self._rows])

    @cached_property
    def _filled(self) -> pd.Series:
        return self._all[~self._all.str.lower().isin(cells.MISSING)]


class Read(NamedTuple):
    """A column's values, and the column with the spelling that they had."""

    column: Column
    values: Values
    unreadable: Sequence[str] = ()  # the cells that count as missing, though something stands in them


class Fitted(NamedTuple):
    column: Column
    notes: Sequence[str] = ()


class Dropped(NamedTuple):
    reason: str


class Features(NamedTuple):
    """What a column gives the network, in the order of `Layout`. Each array has a value for each row."""

    numbers: Sequence[np.ndarray] = ()
    flags: Sequence[np.ndarray] = ()
    codes: Sequence[np.ndarray] = ()


class Kind(NamedTuple):
    """`detect`, `is_id` and `fit` guess, for a new study only. `read` and `apply` replay what a `Column` holds."""

    detect: Callable[[Sample], bool]
    read: Callable[[Table, str, Column], Read]  # the table's column of that name
    fit: Callable[[Column, Values, bool], Fitted | Dropped]  # on the training rows; True for plain training
    apply: Callable[[Column, Values], Features]
    describe: Callable[[Column], list[str]]  # what training found, in a few words each
    compare: Callable[[str, Column, Values], list[str]]  # notes on how new rows differ, each starting with the place
    is_id: Callable[[str, Values], bool] = lambda name, values: False
    higher: str = "higher values"  # in the report
    show: Callable[[float], str] | None = None  # one value, in the report


def is_missing(values: Values) -> np.ndarray:
    return np.isnan(values) if isinstance(values, np.ndarray) else np.asarray(values == "")


def read_as_written(table: Table, name: str, column: Column) -> Read:
    """The `read` of a kind whose values are text."""
    return Read(column, cells.categories(table.frame[name]))
