"""A table with uniquely named columns, whatever it was read from."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from automl.data.read.cells import text, without_bytes
from automl.errors import InputError, did_you_mean, some
from automl.spec.definition import FileForm, Reading

MAX_COLUMNS = 5_000
MAX_CELLS = 1_000_000_000
PART_CELLS = 2_000_000  # of a file that is read in parts


class Source(Protocol):
    """The file that a table is one part of."""

    @property
    def first(self) -> Table: ...

    def first_finding[Found](self, name: str, find: Callable[[pd.Series], Found | None]) -> Found | None:
        """What `find` makes of the column, in the first part where it finds anything."""


@dataclass(frozen=True)
class Table:
    """Columns of text, or of numbers and dates where the format has types."""

    frame: pd.DataFrame
    name: str
    form: FileForm | None = None
    notes: tuple[str, ...] = ()
    reading: Reading = field(default_factory=Reading)
    source: Source | None = None  # when the table is only a part of its file
    folder: Path = Path()  # from which paths in it start
    _worked_out: dict[object, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def once[Found](self, work: Callable[[pd.DataFrame], Found]) -> Found:
        if work not in self._worked_out:
            self._worked_out[work] = work(self.frame)
        return self._worked_out[work]

    @property
    def separator(self) -> str:
        return self.form.separator if self.form else ","

    def elsewhere[Found](self, name: str, find: Callable[[pd.Series], Found | None]) -> Found | None:
        """What the rest of the file shows about a column, for a part that leaves its spelling open."""
        return self.source.first_finding(name, find) if self.source else None

    def blank_rows(self) -> np.ndarray:
        blank = np.arange(len(self.frame))
        for name in self.frame:
            blank = blank[(text(self.frame[name].iloc[blank]) == "").to_numpy()]
            if not len(blank):
                break
        return np.isin(np.arange(len(self.frame)), blank)

    def find(self, wanted: str) -> str | None:
        return wanted if wanted in self.frame.columns else finder(self.frame.columns)(wanted)

    def column(self, wanted: str, remedy: str) -> str:
        found = self.find(wanted)
        if found is None:
            raise InputError(
                f"{self.name} has no column {wanted!r}. {did_you_mean(wanted, self.frame.columns)} {remedy}"
            )
        return found

    def rows(self, chosen: np.ndarray) -> Table:
        return replace(self, frame=self.frame.iloc[chosen].reset_index(drop=True))


def table_of(frame: pd.DataFrame, name: str = "The data") -> Table:
    check_size(name, len(frame), frame.shape[1])
    frame = frame.set_axis(column_names(name, [str(column) for column in frame.columns]), axis=1)
    frame = frame.reset_index(drop=True)
    for column, dtype in frame.dtypes.items():
        if dtype.kind in "OS" and not isinstance(dtype, pd.StringDtype | pd.CategoricalDtype):
            frame[column] = without_bytes(frame[column])
    return Table(frame, name)


def column_names(place: str, header: Sequence[str]) -> list[str]:
    names = [" ".join(name.split()) or f"column {i + 1}" for i, name in enumerate(header)]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(
            f"{place} has more than one column named {some(repeated)}. The first row must name each column once."
        )
    return names


def finder(names: Iterable[str]) -> Callable[[str], str | None]:
    """Finds one of these names. Spacing and letter case count only to tell two columns apart."""
    alike = defaultdict(list)
    for name in names:
        alike[folded(name)].append(name)

    def find(wanted: str) -> str | None:
        matches = alike.get(folded(wanted), [])
        if wanted in matches:
            return wanted
        return matches[0] if len(matches) == 1 else None

    return find


def words_of(name: str) -> list[str]:
    """`customerID` and `Customer id` are both `customer`, `id`."""
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def folded(name: str) -> str:
    return "".join(name.replace("_", " ").split()).casefold()


def check_size(place: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{place} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Remove some from the data itself: those that --drop names count too."
        )
    if rows * columns > MAX_CELLS:
        raise InputError(f"{place} has more than {MAX_CELLS:,} cells, the limit. Take a sample of its rows.")


def check_unpacked(place: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{place} holds more than {limit // 2**30} GiB, the limit. Take a sample of its rows.")
