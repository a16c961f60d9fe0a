"""A table with uniquely named columns, whatever it was read from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from automl.errors import InputError, did_you_mean, some
from automl.spec.definition import FileForm

MAX_COLUMNS = 5_000
MAX_CELLS = 1_000_000_000


@dataclass(frozen=True)
class Table:
    """Columns of text, or of numbers and dates where the format has types."""

    frame: pd.DataFrame
    name: str
    form: FileForm | None = None
    notes: tuple[str, ...] = ()
    is_known: bool = False  # whether this is the very file that a study was started with

    @property
    def separator(self) -> str:
        return self.form.separator if self.form else ","

    def find(self, wanted: str) -> str | None:
        """The column of that name. Spacing and letter case count only to tell two columns apart."""
        if wanted in self.frame.columns:
            return wanted
        matches = [name for name in self.frame.columns if _fold(name) == _fold(wanted)]
        return matches[0] if len(matches) == 1 else None

    def column(self, wanted: str, remedy: str) -> str:
        found = self.find(wanted)
        if found is None:
            raise InputError(
                f"{self.name} has no column {wanted!r}. {did_you_mean(wanted, self.frame.columns)} {remedy}"
            )
        return found

    def rows(self, chosen: np.ndarray) -> "Table":
        return replace(self, frame=self.frame.iloc[chosen].reset_index(drop=True))


def table_of(frame: pd.DataFrame, name: str = "The data") -> Table:
    check_size(name, len(frame), frame.shape[1])
    frame = frame.set_axis(column_names(name, [str(column) for column in frame.columns]), axis=1)
    return Table(frame.reset_index(drop=True), name)


def column_names(place: str, header: Sequence[str]) -> list[str]:
    names = [" ".join(name.split()) or f"column {i + 1}" for i, name in enumerate(header)]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(
            f"{place} has more than one column named {some(repeated)}. The first row must name each column once."
        )
    return names


def _fold(name: str) -> str:
    return "".join(name.replace("_", " ").split()).casefold()


def check_size(place: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{place} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Remove some.")
    if rows * columns > MAX_CELLS:
        raise InputError(f"{place} has more than {MAX_CELLS:,} cells, the limit. Take a sample of its rows.")


def check_unpacked(place: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{place} holds more than {limit // 2**30} GiB, the limit. Take a sample of its rows.")
