"""Decide what kind of thing each column holds, and read it as that."""

import re
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from automl.data import values
from automl.data.dates import date_share, read_dates
from automl.data.table import Table
from automl.errors import InputError, counted, some
from automl.spec.encoding import Column, Kind

_SAMPLE = 5_000
_READABLE = 0.9  # the share of a column that must read as numbers or dates
_MOSTLY = 0.6  # enough, when the values do not repeat as categories do
_ID_NAME = re.compile(r"(^|[ _.-])(id|key|index|no|nr|number|uuid)$|^(id[ _.-]|unnamed|column 1$)", re.IGNORECASE)


Cells = Any  # an ndarray or a Categorical, by the column's kind


class Typed(NamedTuple):
    """A column's values: floats for numbers and dates, a Categorical for categories and text."""

    column: Column
    values: Cells
    unreadable: int = 0
    examples: str = ""


def infer_kind(cells: pd.Series, rows: np.ndarray | None = None) -> Kind | Literal["id"]:
    """The kind of a column, judged by the given rows."""
    rows = np.arange(len(cells)) if rows is None else rows
    if pd.api.types.is_bool_dtype(cells):
        return "category"
    if pd.api.types.is_numeric_dtype(cells):
        return "number"
    sample = values.text(cells.iloc[rows[:: max(1, len(rows) // _SAMPLE)]])
    if (sample == "").mean() > 0.9:  # a sample says little about a column that is mostly empty
        sample = values.text(cells.iloc[rows]).loc[lambda written: written != ""][:_SAMPLE]
    if date_share(sample) >= _READABLE:
        return "date"
    numeric = 0.0 if values.has_leading_zeros(sample) else values.number_share(sample)
    if numeric >= _READABLE:
        serials = "date" in str(cells.name).casefold() and sample.str.fullmatch(r"([2-6]\d{4}(\.\d+)?)?").all()
        return "date" if serials else "number"
    written = values.text(cells.iloc[rows])
    filled = written[~written.str.lower().isin(values.MISSING)]
    distinct = filled.nunique()
    if distinct <= 0.25 * len(filled) or distinct < min(50, 0.9 * len(filled)) or distinct <= 2:
        return "category"
    if numeric >= _MOSTLY:  # measurements with remarks such as "<0.5" among them
        return "number"
    one_word = (~sample.str.contains(" ")).mean() > 0.9
    return "id" if one_word and distinct > 0.95 * len(filled) else "text"


def is_row_number(name: str, numbers: np.ndarray) -> bool:
    """Whole numbers that differ in every row, and either count the rows or are named like an id."""
    rows, numbers = len(numbers), numbers[~np.isnan(numbers)]
    if rows < 10 or (numbers != np.round(numbers)).any() or len(np.unique(numbers)) < 0.99 * rows:
        return False
    counts_rows = bool(np.ptp(numbers) < 2.1 * rows and (np.diff(numbers) > 0).mean() > 0.99)
    return counts_rows or bool(_ID_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def read_column(table: Table, name: str, column: Column) -> Typed:
    """Read the table's column `name` as the kind that `column` has."""
    if column.kind in ("category", "text"):
        return Typed(column, values.categories(table.frame[name]))
    if column.kind == "number":
        parsed = values.numbers(table, name, column.decimal)
    else:
        parsed = read_dates(table, name, column.day_first)
    if parsed.unit and column.unit not in (None, parsed.unit):
        raise InputError(f"{table.name}, column {name!r}: the unit is {parsed.unit!r}. Convert it to {column.unit!r}.")
    spelling = {"decimal": parsed.decimal, "day_first": parsed.day_first, "unit": parsed.unit}
    unreadable = table.frame[name][parsed.unreadable]
    return Typed(column.model_copy(update=spelling), parsed.values, len(unreadable), some(unreadable.unique()))


def check_readable(place: str, typed: Typed) -> list[str]:
    """Refuse a column that is mostly unreadable, and report a few unreadable cells."""
    if not typed.unreadable:
        return []
    kind = typed.column.kind
    count = counted(typed.unreadable, f"value is not a {kind}", f"values are not {kind}s")
    finding = f"{place}, column {typed.column.name!r}: {count} ({typed.examples})"
    if typed.unreadable > np.count_nonzero(~np.isnan(typed.values)):
        raise InputError(f"{finding}, which is most of them. Check that this is the right column.")
    return [f"{finding}. Those count as missing."]
