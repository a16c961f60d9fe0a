"""Read a later file as the training file was read, and tell how it differs."""

import numpy as np

from automl.data.columns import Cells, Typed, check_readable, read_column
from automl.data.encoding import is_missing, level_codes
from automl.data.table import Table
from automl.errors import InputError, counted, some
from automl.spec.encoding import Column, TableEncoding


def read_new_rows(encoding: TableEncoding, table: Table, compare: bool = True) -> tuple[list[Typed], list[str]]:
    absent = [column.name for column in encoding.columns if table.find(column.name) is None]
    if len(absent) > 1:
        raise InputError(f"{table.name} has no columns {some(absent, 8)}. The model was trained on them: add them.")
    typed, notes = [], list(table.notes)
    for column in encoding.columns:
        read = read_column(table, table.column(column.name, "The model was trained on it: add it."), column)
        if compare:
            notes += check_readable(table.name, read) + _differences(table.name, column, read.values)
        typed.append(read)
    return typed, notes


def _differences(place: str, column: Column, cells: Cells) -> list[str]:
    where, missing = f"{place}, column {column.name!r}", is_missing(cells)
    notes = []
    if missing.any() and not (column.marks_missing or "" in column.levels):
        notes.append(f"{where}: {counted(missing.sum(), 'value is', 'values are')} missing, and none was in training.")
    elif missing.all() and len(cells) >= 20:
        notes.append(f"{where}: all {len(cells):,} values are missing.")
    if column.kind == "category":
        unknown = cells[(level_codes(column, cells) == 0) & ~missing]
        count = counted(len(unknown), "value is", "values are")
        finding = f"{where}: {count} unknown to the model ({some(unknown.unique())})"
        # A row or two with a new value is ordinary, even when the file has no other rows.
        if len(unknown) > max(2, (~missing).sum() / 2) and not column.open_ended:
            raise InputError(f"{finding}, which is most of them. Training had {some(column.levels)}: use those.")
        notes += [f"{finding}."] * bool(len(unknown))
    elif scale := column.scales.get("value"):
        margin = (scale.high - scale.low) / 10
        outside = np.count_nonzero((cells < scale.low - margin) | (cells > scale.high + margin))
        moved = (~missing).sum() >= 30 and abs(np.nanmedian(cells) - scale.center) > 2 * scale.spread
        if outside > 0.02 * len(cells):
            span = f" of {scale.low:.6g} to {scale.high:.6g}" if column.kind == "number" else ""
            count = counted(outside, "value is", "values are")
            notes.append(f"{where}: {count} well outside the training range{span}.")
        elif moved and column.kind == "number":
            notes.append(
                f"{where}: the median of {(~missing).sum():,} values is {np.nanmedian(cells):.6g}, "
                f"against {scale.center:.6g} in training."
            )
    return notes
