"""What a kind of column is made of."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from automl.data.bags.bags import Bags
from automl.data.read import cells
from automl.data.read.numbers import has_leading_zeros, number_share
from automl.data.read.table import Table
from automl.spec.contents import Vocabulary
from automl.spec.encoding import Column

READABLE = 0.9  # the share of its filled cells that a kind must be able to read, to detect a column
SCALARS = ["string", "number", "boolean", "null"]
_SAMPLE = 5_000
_GLANCE = 20
_EXAMPLES = 1_000

Values = Any  # floats with NaN for a missing one, or a Categorical with ""
Listed = Any  # the same floats, or a list of texts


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
    def written(self) -> list[str]:
        """A few thousand of its cells."""
        return self._spread.to_pylist()

    @cached_property
    def glance(self) -> list[str]:
        """Its first few cells, which is far cheaper for a column of numbers."""
        return cells.strings(self._column.iloc[self._rows[:3]]).to_pylist()

    def is_spelled_like(self, pattern: re.Pattern[str]) -> bool:
        """Whether nearly all of its filled cells are. For most columns, a glance shows that they are not."""
        if self.holds_numbers or not any(map(pattern.fullmatch, self._values[:: 1 + len(self._values) // _GLANCE])):
            return False
        return sum(bool(pattern.fullmatch(cell)) for cell in self._values) >= READABLE * len(self._values)

    @cached_property
    def number_share(self) -> float:
        return 0.0 if has_leading_zeros(self._spread) else number_share(self._spread)

    @cached_property
    def filled(self) -> int:
        return len(self._filled)

    @cached_property
    def distinct(self) -> int:
        return len(self._filled.unique())

    @property
    def repeats(self) -> bool:
        """Whether its values repeat as those of a category do."""
        return self.distinct <= max(2, 0.25 * self.filled) or self.distinct < min(50, 0.9 * self.filled)

    @cached_property
    def _spread(self) -> pa.Array:
        spread = self._strings(self._rows[:: max(1, len(self._rows) // _SAMPLE)])
        if (pc.binary_length(spread).to_numpy() == 0).mean() <= 0.9:
            return spread
        written = self._strings(self._rows)  # a sample says little about a column that is mostly empty
        return written.filter(pc.not_equal(written, ""))[:_SAMPLE]

    @cached_property
    def _values(self) -> list[str]:
        return self._spread.filter(cells.is_value(self._spread)).to_pylist()

    @cached_property
    def _filled(self) -> pa.Array:
        written = self._strings(self._rows)
        return written.filter(cells.is_filled(written))

    def _strings(self, rows: np.ndarray) -> pa.Array:
        is_short = len(self._column) <= 2 * _SAMPLE
        return cells.strings(self._column).take(rows) if is_short else cells.strings(self._column.iloc[rows])


class Read(NamedTuple):
    """A column's values, and the column with the spelling that they had."""

    column: Column
    values: Values
    unreadable: Sequence[str] = ()  # the cells that count as missing, though something stands in them
    files: Mapping[str, Path] = {}  # where the values stand for files: one for each


class Apart(NamedTuple):
    """The values of cells that were each read on their own, so that none depends on its neighbours."""

    values: Listed
    unreadable: Sequence[int] = ()  # positions
    has_other_spelling: bool = False  # than training had
    files: Mapping[str, Path | bytes] = {}


class Fitted(NamedTuple):
    column: Column
    respelled: Sequence[str] = ()  # values that count as another


class Dropped(NamedTuple):
    reason: str


class Features(NamedTuple):
    """What a column gives the network, in the order of `Layout`. Each array has an entry for each value."""

    numbers: Sequence[np.ndarray] = ()
    flags: Sequence[np.ndarray] = ()
    codes: Sequence[np.ndarray] = ()


@dataclass
class Cells:
    """How many cells of some sort there were, and the first different ones."""

    count: int = 0
    examples: dict[object, None] = field(default_factory=dict)

    def add(self, found: Any) -> None:
        self.count += len(found)
        if len(self.examples) < _EXAMPLES:
            self.examples.update(dict.fromkeys(found[:_EXAMPLES]))


@dataclass
class Tally:
    """What a column of new rows held, in bounded memory."""

    rows: int = 0
    missing: int = 0
    unreadable: Cells = field(default_factory=Cells)
    unusual: Cells = field(default_factory=Cells)
    numbers: np.ndarray = field(default_factory=lambda: np.empty(0))  # every `step`th known one
    step: int = 1

    def add(self, read: Read, is_unusual: np.ndarray | None = None) -> None:
        missing = is_missing(read.values)
        self.rows, self.missing = self.rows + len(missing), self.missing + int(missing.sum())
        self.unreadable.add(read.unreadable)
        if is_unusual is not None:
            self.unusual.add(read.values[is_unusual])
        if isinstance(read.values, np.ndarray):
            self.numbers = np.concatenate([self.numbers, read.values[~missing][:: self.step]])
            while len(self.numbers) > _SAMPLE:
                self.numbers, self.step = self.numbers[::2].copy(), 2 * self.step


class Bagging(NamedTuple):
    """How a kind's values become bags of terms."""

    fit: Callable[[Values, int], Vocabulary | None]  # on the training rows, with at most so many terms
    apply: Callable[[Vocabulary, Listed], Bags]
    is_wanted: Callable[[Values], bool] = lambda values: True
    of_words: bool = True  # else the terms are all that the column has


class Kind(NamedTuple):
    """`read`, `read_apart` and `apply` replay what a `Column` holds. `detect`, `is_id`, `is_prose` and `fit` guess."""

    detect: Callable[[Sample], bool]
    read: Callable[[Table, str, Column], Read]  # the table's column of that name
    read_apart: Callable[[Column, Sequence[object]], Apart]  # cells as JSON or Python has them
    fit: Callable[[Column, Values, bool], Fitted | Dropped]  # on the training rows; True for plain training
    apply: Callable[[Column, Listed], Features]
    describe: Callable[[Column], list[str]]  # what training found, in a few words each
    is_unusual: Callable[[Column, Listed], np.ndarray | None] = lambda column, values: None  # among new rows
    compare: Callable[[str, Column, Tally], list[str]] = lambda place, column, tally: []  # notes on new rows
    is_id: Callable[[str, Values], bool] = lambda name, values: False
    wanted: str = ""  # what a readable cell is, where the kind's name does not say it all
    unusual: Callable[[Column], str] = lambda column: "well outside the training range"
    higher: str = "higher values"  # in the report
    show: Callable[[float], str] | None = None  # one value, in the report
    show_exactly: Callable[[float], str] = "{:.15g}".format  # the value at which a split cuts
    is_open: bool = False  # whether two rows hardly ever hold the same value by chance
    forgives: int = 0  # unreadable cells that count as missing, even where the file has no other rows
    holds_lists: bool = False
    is_number: bool = False  # in JSON
    schema: Callable[[Column], dict[str, Any]] = lambda column: {"type": SCALARS}  # of a cell, as JSON Schema
    bagging: Bagging | None = None
    is_prose: Callable[[Values], bool] = lambda values: False  # whether a text encoder has something to say of it


def is_missing(values: Values | Listed) -> np.ndarray:
    if isinstance(values, list):
        return np.array([not text for text in values], bool)
    return np.isnan(values) if isinstance(values, np.ndarray) else np.asarray(values == "")


def listed(values: Values) -> tuple[Listed, np.ndarray | slice]:
    """With each text only once, and the index that gives every row its own again."""
    if isinstance(values, np.ndarray):
        return values, slice(None)
    is_used = np.bincount(values.codes, minlength=len(values.categories)) > 0
    return values.categories[is_used].tolist(), (np.cumsum(is_used) - 1)[values.codes]


def some_texts(values: pd.Categorical) -> pa.Array:
    """A few thousand of the different values that occur."""
    names = values.categories[np.flatnonzero(np.bincount(values.codes))]
    names = names[names != ""]
    return cells.strings(names[:: 1 + len(names) // _SAMPLE].to_series().str.slice(0, 1000))


def describe_contents(column: Column) -> list[str]:
    found = [f"{column.vocabulary.size:,} n-grams"] if column.vocabulary else []
    return [*found, column.embedding.description] if column.embedding else found


def spelled(pattern: str, types: Sequence[str] = ("string", "null")) -> dict[str, Any]:
    """The `schema` of a cell whose text has this pattern, or marks it as missing. It need not have every spelling."""
    missing = "|".join(re.sub(r"[.?\\]", r"\\\g<0>", mark) for mark in cells.NOT_A_VALUE)
    return {"type": list(types), "pattern": f"^ *({pattern}|{missing}) *$"}


def read_as_written(table: Table, name: str, column: Column) -> Read:
    """The `read` of a kind whose values are text."""
    return Read(column, cells.categories(table.frame[name]))


def apart_as_written(column: Column, given: Sequence[object]) -> Apart:
    return Apart([cells.category_of(cells.text_of(cell)) for cell in given])


def read_each(table: Table, name: str, column: Column, parse: Callable[[str], float]) -> Read:
    """The `read` of a kind that makes a number of each cell, or NaN."""
    codes, distinct = pd.factorize(cells.text(table.frame[name]))
    found = each_apart(distinct.tolist(), parse)
    return Read(column, found.values[codes], table.frame[name][np.isin(codes, found.unreadable)])


def each_apart(given: Sequence[object], parse: Callable[[str], float]) -> Apart:
    texts = list(map(cells.text_of, given))
    values = np.array([parse(text) if len(text) <= cells.LONGEST else np.nan for text in texts], np.float64)
    absent = np.flatnonzero(np.isnan(values)).tolist()
    return Apart(values, [row for row in absent if texts[row].lower() not in cells.NOT_A_VALUE])
