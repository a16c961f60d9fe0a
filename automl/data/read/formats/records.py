"""The CSV parser: Arrow's, with rows of another length put back in their place.

Spreadsheets leave out a row's last cells when those are empty, and some programs add empty ones. Arrow counts rows
from 1, and passes over empty lines unless the file has a single column.
"""

import io
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from automl.data.read.formats.grid import HEAD_ROWS
from automl.data.read.table import check_size
from automl.spec.definition import FileForm

_BLOCK = 2**23  # a row may reach into the next block, and no further
_CLOSING_ROW = b'\nend"\n'  # closes a quoted cell if one is open, and is a row of its own if not


class Batch(NamedTuple):
    cells: pa.Table
    short: list[csv.InvalidRow]
    too_long: list[csv.InvalidRow]


def rows_of(place: str, lines: Sequence[str], form: FileForm) -> list[list[str]]:
    """The first rows of these lines, which may end in the middle of one. Each is as long as it was written."""
    content, form = "".join(lines).encode() + _CLOSING_ROW, form.replace(codec="utf-8")
    uneven: list[csv.InvalidRow] = []
    count = len(_reader(io.BytesIO(content), form, 1, uneven.append).read_all()) + len(uneven)
    written = {row.number: row.actual_columns for row in uneven}
    lengths = [written.get(number, 1) for number in range(1, min(count, HEAD_ROWS + 1))]  # without the closing row
    width = max(lengths, default=1)
    check_size(place, 1, width)
    cells = pa.concat_tables(part for part, _ in _evened(io.BytesIO(content), form, width))[: len(lengths)]
    rows = zip(*cells.to_pydict().values(), strict=True)
    return [list(row[:length]) for row, length in zip(rows, lengths, strict=True)]


def batches(stream: IO[bytes], form: FileForm, width: int) -> Iterator[Batch]:
    """The rows below the header, as columns of text."""
    first, start = form.header + 2, 1
    for cells, uneven in _evened(stream, form, width, keeps_empty_lines=width == 1):
        is_row = np.arange(start, start + len(cells)) >= first
        is_row[[row.number - start for row in uneven if not row.text.strip()]] = False  # a line of spaces
        filled = [row for row in uneven if row.number >= first and row.text.strip(f' "\t{form.separator}')]
        yield Batch(
            cells if is_row.all() else cells.filter(is_row),
            short=[row for row in filled if row.actual_columns < width],
            too_long=[row for row in filled if _has_surplus(row, form)],
        )
        start += len(cells)


def _evened(
    stream: IO[bytes], form: FileForm, width: int, keeps_empty_lines: bool = False
) -> Iterator[tuple[pa.Table, list[csv.InvalidRow]]]:
    """All rows in order with `width` cells each, and those among them that had another length."""
    waiting: deque[csv.InvalidRow] = deque()  # the parser reads ahead, so some belong to a later batch
    reader, done = _reader(stream, form, width, waiting.append, keeps_empty_lines), 0
    for batch in reader:
        uneven, end = [], done + len(batch)
        while waiting and waiting[0].number <= end + 1:
            uneven.append(waiting.popleft())
            end += 1
        yield _merged(pa.table(batch), uneven, done, form), uneven
        done = end
    yield _merged(reader.schema.empty_table(), list(waiting), done, form), list(waiting)


def _merged(even: pa.Table, uneven: list[csv.InvalidRow], done: int, form: FileForm) -> pa.Table:
    if not uneven:
        return even
    fitted = _parsed([_fitted(row, form) for row in uneven], form, even.num_columns)
    if len(fitted) < len(uneven):
        last = uneven[-1]
        if not form.closes_quotes:
            raise pa.ArrowInvalid(f"a quote in row {last.number} is never closed")
        closed = _fitted(last._replace(text=f'{last.text}"'), form)
        fitted = pa.concat_tables([fitted, _parsed([closed], form, even.num_columns)])
    is_uneven = np.zeros(len(even) + len(uneven), bool)
    is_uneven[[row.number - done - 1 for row in uneven]] = True
    order = np.empty(len(is_uneven), int)
    order[~is_uneven], order[is_uneven] = np.arange(len(even)), len(even) + np.arange(len(uneven))
    return pa.concat_tables([even, fitted]).take(order)


def _parsed(rows: list[str], form: FileForm, width: int) -> pa.Table:
    content = io.BytesIO("".join(f"{row}\n" for row in rows).encode())
    return _reader(content, form.replace(codec="utf-8"), width, lambda row: None, keeps_empty_lines=True).read_all()


def _fitted(row: csv.InvalidRow, form: FileForm) -> str:
    """The row's text with the expected number of cells. One that has too many values becomes empty."""
    if row.actual_columns < row.expected_columns:
        return row.text + form.separator * (row.expected_columns - row.actual_columns)
    return "" if _has_surplus(row, form) else _parted(row, form)[0]


def _has_surplus(row: csv.InvalidRow, form: FileForm) -> bool:
    """Whether a value stands beyond the last column."""
    return any(cell.replace(" ", "").strip() not in ("", '""') for cell in _parted(row, form)[1:])


def _parted(row: csv.InvalidRow, form: FileForm) -> list[str]:
    """The text of the expected cells, and then each cell beyond them."""
    return row.text.rsplit(form.separator, max(0, row.actual_columns - row.expected_columns))


def _reader(
    stream: IO[bytes],
    form: FileForm,
    width: int,
    on_uneven: Callable[[csv.InvalidRow], None],
    keeps_empty_lines: bool = False,
) -> csv.CSVStreamingReader:
    def set_aside(row: csv.InvalidRow) -> str:
        on_uneven(row)
        return "skip"

    names = [str(position) for position in range(width)]
    return csv.open_csv(
        stream,
        csv.ReadOptions(column_names=names, encoding=form.codec, block_size=_BLOCK, use_threads=False),
        csv.ParseOptions(
            delimiter=form.separator,
            escape_char=form.escape or False,
            newlines_in_values=True,
            ignore_empty_lines=not keeps_empty_lines,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
