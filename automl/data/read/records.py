"""The CSV parser: Arrow's, with rows of another length put back in their place.

Spreadsheets leave out a row's last cells when those are empty, and some programs add empty ones.
"""

import io
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from automl.data.read.grid import HEAD_ROWS
from automl.data.read.table import check_size
from automl.errors import InputError
from automl.spec.definition import FileForm

_BLOCK = 2**22  # a row must fit in it


class Batch(NamedTuple):
    cells: pa.Table
    short_rows: int
    first_short_line: int | None


def rows_of(place: str, lines: Sequence[str], form: FileForm) -> list[list[str]]:
    """The first rows of these lines, each as long as it was written."""
    # The lines may end inside a quoted cell. A last row closes it in any case, and is left out.
    content, form = "".join(lines).encode() + b'\nend"\n', form.replace(codec="utf-8")
    uneven: list[csv.InvalidRow] = []
    count = len(_reader(io.BytesIO(content), form, 1, uneven.append).read_all()) + len(uneven)
    lengths = np.ones(count, int)
    for row in uneven:
        lengths[row.number - 1] = row.actual_columns
    lengths = lengths[:-1][:HEAD_ROWS]
    width = int(lengths.max(initial=1))
    check_size(place, 1, width)
    cells = pa.concat_tables(part for part, _ in _evened(io.BytesIO(content), form, width))[:HEAD_ROWS]
    rows = zip(*cells.to_pydict().values(), strict=True)
    return [list(row[:length]) for row, length in zip(rows, lengths, strict=False)]


def batches(place: str, stream: IO[bytes], form: FileForm, width: int) -> Iterator[Batch]:
    """The rows below the header, as columns of text."""
    start, line = 1, 1  # of the batch's first row, counted in rows and in lines
    for cells, uneven in _evened(stream, form, width):
        short = []
        for row in uneven:
            if row.number <= form.header + 1:
                continue
            if _surplus(row, form):
                raise InputError(
                    f"{place}, line {line + _lines(cells[: row.number - start])}: {row.actual_columns} values stand "
                    f"under a header of {width}. Correct that row; a value that holds {form.separator!r} needs quotes."
                )
            if row.actual_columns < width and row.text.strip(f' "\t{form.separator}'):
                short.append(row.number)
        first_short_line = line + _lines(cells[: short[0] - start]) if short else None
        yield Batch(cells[max(0, form.header + 2 - start) :], len(short), first_short_line)
        start, line = start + len(cells), line + _lines(cells)


def _evened(stream: IO[bytes], form: FileForm, width: int) -> Iterator[tuple[pa.Table, list[csv.InvalidRow]]]:
    """All rows in order with `width` cells each, and those among them that had another length."""
    waiting: deque[csv.InvalidRow] = deque()
    reader, done = _reader(stream, form, width, waiting.append), 0
    for batch in reader:
        uneven: list[csv.InvalidRow] = []
        while waiting and waiting[0].number <= done + len(batch) + len(uneven) + 1:  # the parser reads ahead
            uneven.append(waiting.popleft())
        yield _merged(pa.table(batch), uneven, done, form), uneven
        done += len(batch) + len(uneven)
    yield _merged(reader.schema.empty_table(), list(waiting), done, form), list(waiting)


def _merged(even: pa.Table, uneven: list[csv.InvalidRow], done: int, form: FileForm) -> pa.Table:
    if not uneven:
        return even
    content = "".join(_fitted(row, form) + "\n" for row in uneven).encode()
    unclosed: list[csv.InvalidRow] = []
    fitted = _reader(io.BytesIO(content), form.replace(codec="utf-8"), even.num_columns, unclosed.append).read_all()
    if unclosed:
        raise pa.ArrowInvalid(f"a quote in row {uneven[-1].number} is never closed")
    was_uneven = np.zeros(len(even) + len(uneven), bool)
    was_uneven[[row.number - done - 1 for row in uneven]] = True
    sources = np.argsort(np.argsort(was_uneven, kind="stable"))
    return pa.concat_tables([even, fitted]).take(sources)


def _fitted(row: csv.InvalidRow, form: FileForm) -> str:
    """The row's text with the expected number of cells. One that has too many values becomes empty."""
    lacking = row.expected_columns - row.actual_columns
    if lacking > 0:
        return row.text + form.separator * lacking
    return "" if _surplus(row, form) else row.text.rsplit(form.separator, -lacking)[0]


def _surplus(row: csv.InvalidRow, form: FileForm) -> bool:
    """Whether a value stands beyond the last column."""
    beyond = row.text.rsplit(form.separator, max(0, row.actual_columns - row.expected_columns))[1:]
    return any(cell.strip() not in ("", '""') for cell in beyond)


def _lines(cells: pa.Table) -> int:
    return len(cells) + sum(pc.sum(pc.count_substring(column, "\n")).as_py() or 0 for column in cells.columns)


def _reader(
    stream: IO[bytes], form: FileForm, width: int, on_uneven: Callable[[csv.InvalidRow], None]
) -> csv.CSVStreamingReader:
    def set_aside(row: csv.InvalidRow) -> str:
        on_uneven(row)
        return "skip"

    names = [str(position) for position in range(width)]
    return csv.open_csv(
        stream,
        csv.ReadOptions(column_names=names, encoding=form.codec, block_size=_BLOCK, use_threads=False),
        csv.ParseOptions(
            delimiter=form.separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
