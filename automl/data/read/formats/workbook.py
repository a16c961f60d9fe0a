"""A spreadsheet's workbook."""

import datetime
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pandas as pd
import python_calamine

from automl.data.read.formats import grid
from automl.data.read.table import Table, check_size, check_unpacked
from automl.spec.definition import FileForm, Reading

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_BYTES = 2**30  # after unpacking
_PART_CELLS = 2**20


def read(path: Path, encoding: str | None, reading: Reading) -> Table:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_unpacked(path.name, sum(member.file_size for member in archive.infolist()), MAX_BYTES)
    form, checksum = grid.known_form(path, reading)
    book = python_calamine.CalamineWorkbook.from_path(path)
    names = [form.sheet] if form and form.sheet else _sheet_names(book, reading)
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    notes = [f"{path.name}: read the largest sheet, {sheet.name!r}."] if len(sheets) > 1 else []
    check_size(path.name, sheet.height, sheet.width)

    rows = sheet.to_python()
    head = _texts(rows[: grid.HEAD_ROWS])
    form = form or FileForm(checksum=checksum, sheet=sheet.name, header=grid.guess_header(path.name, head))
    return grid.table_below(path.name, head, _frame(rows[form.header + 1 :], sheet.width), form, notes)


def parts(path: Path, encoding: str | None, lone_text: str | None) -> Callable[[], Iterator[Table]]:
    """A sheet can only be read whole."""
    table = read(path, encoding, Reading())
    return lambda: iter([table])


def _sheet_names(book: python_calamine.CalamineWorkbook, reading: Reading) -> list[str]:
    shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == python_calamine.SheetVisibleEnum.Visible]
    return shown if shown and reading.skips_hidden_sheets else book.sheet_names


def _frame(rows: Sequence[Sequence[object]], width: int) -> pd.DataFrame:
    """A part at a time, since Python's strings take several times the memory of a column's."""
    size = 1 + _PART_CELLS // max(1, width)
    parts = (_texts(rows[start : start + size]) for start in range(0, max(1, len(rows)), size))
    return pd.concat([pd.DataFrame(part, dtype="str") for part in parts], ignore_index=True)


def _texts(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    return [[_cell_text(cell) for cell in row] for row in rows]


def _cell_text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)
