"""A table's rows that come as dicts. Each cell is read on its own, so no row's answer depends on the others."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from automl.data.bags.rows import Inputs
from automl.data.columns import KINDS
from automl.data.columns.kind import Apart, is_missing
from automl.data.encoders.contents import embedded
from automl.data.inputs.differences import had_blanks, one_of
from automl.data.inputs.encode import Given, encode_rows
from automl.data.read.dicts import Row, columns_of
from automl.errors import BadCell, counted, some
from automl.spec.encoding import Column, TableEncoding
from automl.spec.layout import Layout

_SEVERAL = (list, dict, tuple, set, np.ndarray)


class RowReader:
    def __init__(self, encoding: TableEncoding) -> None:
        self._encoding, self._layout = encoding, Layout.of(encoding)
        self._names = [column.name for column in encoding.columns]

    def __call__(self, rows: Sequence[Row], on_note: Callable[[str], None]) -> Inputs:
        columns = []
        for column, cells in zip(self._encoding.columns, columns_of(rows, self._names), strict=True):
            read = _read(column, cells)
            for note in _notes(column, cells, read):
                on_note(note)
            columns.append(Given(read.values, slice(None), read.files))
        return embedded(*encode_rows(self._encoding, self._layout, columns, len(rows)))


def _read(column: Column, cells: list[Any]) -> Apart:
    kind = KINDS[column.kind]
    for row, cell in enumerate(cells):
        if isinstance(cell, dict if kind.holds_lists else _SEVERAL):
            raise BadCell(row, column.name, "it holds several values. Give one, and a dict for each row.")
        if isinstance(cell, bytes) and not column.holds_images and cell.decode(errors="ignore").encode() != cell:
            raise BadCell(row, column.name, "its bytes are not UTF-8. Encode the text as that.")
    read = kind.read_apart(column, cells)
    if read.unreadable:
        row, wanted = read.unreadable[0], kind.wanted or one_of(column.kind)
        raise BadCell(row, column.name, f"{some([cells[row]])} is not {wanted}. Give null for a missing value.")
    return read


def _notes(column: Column, cells: list[Any], read: Apart) -> Iterator[str]:
    kind = KINDS[column.kind]
    is_unusual = kind.is_unusual(column, read.values)
    if is_unusual is not None and np.count_nonzero(is_unusual):
        yield _note(column, is_unusual, f"{some([cells[is_unusual.argmax()]])} is {kind.unusual(column)}")
    if not had_blanks(column) and np.count_nonzero(is_blank := is_missing(read.values)):
        yield _note(column, is_blank, "the value is missing, and none was in training")
    if read.has_other_spelling:
        yield (
            f"Column {column.name!r}: some values are not spelled as in training, and were read the other way. "
            "The rest were read as in training."
        )


def _note(column: Column, rows: np.ndarray, finding: str) -> str:
    others = f" Likewise in {counted(rows.sum() - 1, 'more row', 'more rows')}." if rows.sum() > 1 else ""
    return f"Row {rows.argmax()}, column {column.name!r}: {finding}.{others}"
