"""Read a table from a file: whole, or in parts. Text stays exactly as it was written."""

import contextlib
import functools
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import python_calamine

from automl.data.read.formats import delimited, parquet, workbook
from automl.data.read.table import Table
from automl.errors import InputError
from automl.paths import is_there, unreadable
from automl.spec.definition import Reading

_DAMAGED = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile),
    *(pa.ArrowException, python_calamine.CalamineError),
)


def read_table(path: Path, encoding: str | None = None, reading: Reading | None = None) -> Table:
    """The rows that are not blank. A file that `reading` has a form for is read in that form."""
    reading = reading or Reading()
    with _explained(path, encoding):
        table = _format(path).read(path, encoding, reading)
    filled = np.flatnonzero(~table.blank_rows())
    if not len(filled):
        raise _no_rows(path)
    return replace(table if len(filled) == len(table.frame) else table.rows(filled), reading=reading)


class Parts:
    """A file's rows in bounded memory. Blank ones keep their places, but for those at the end."""

    def __init__(
        self, path: Path, encoding: str | None = None, lone_text: str | None = None, parts: Any = None
    ) -> None:
        """`lone_text` names a column of text that may be the file's only one. `parts` is that of a known format."""
        self._path, self._encoding = path, encoding
        self._findings: dict[object, Any] = {}
        with _explained(path, encoding):
            self._read = (parts or _format(path).parts)(path, encoding, lone_text)

    def __iter__(self) -> Iterator[Table]:
        blank: list[Table] = []  # held back until a row follows them
        is_empty = True
        with _explained(self._path, self._encoding):
            for part in self._read():
                table = replace(part, source=self)
                end = np.flatnonzero(~table.blank_rows()).max(initial=-1) + 1
                if end:
                    yield from blank
                    yield table.rows(np.arange(end))
                    blank, is_empty = [], False
                if end < len(table.frame):
                    blank.append(table.rows(np.arange(end, len(table.frame))))
        if is_empty:
            raise _no_rows(self._path)

    @functools.cached_property
    def first(self) -> Table:
        return next(iter(self))

    def first_finding[Found](self, name: str, find: Callable[[pd.Series], Found | None]) -> Found | None:
        if (name, find) not in self._findings:
            findings = (find(part.frame[name]) for part in self)
            self._findings[name, find] = next((found for found in findings if found is not None), None)
        return self._findings[name, find]


def _format(path: Path) -> Any:
    if parquet.holds(path):
        return parquet
    if not is_there(path) or not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    return workbook if path.suffix.lower() in workbook.SUFFIXES else delimited


def _no_rows(path: Path) -> InputError:
    return InputError(f"{path.name} has a header and no rows. Give a table with rows.")


@contextlib.contextmanager
def _explained(path: Path, encoding: str | None) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(f"{path.name} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding.") from None
    except PermissionError as error:
        raise unreadable(error.filename or path, error) from None
    except _DAMAGED as error:
        if "straddles two block boundaries" in str(error):  # as Arrow puts it
            raise InputError(
                f"{path.name} has a row of over 8 MiB, the limit. Shorten it, or close the quote that runs on."
            ) from None
        raise InputError(f"{path.name} cannot be read as a table: {error}. Save it again.") from None
