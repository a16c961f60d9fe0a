"""Rows as dicts, from JSON or from Python."""

from collections.abc import Mapping, Sequence
from typing import Any

from automl.data.read.table import find_name
from automl.errors import BadCell, did_you_mean

Row = Mapping[str, Any]


def rows_in(given: object) -> Sequence[Row] | None:
    """None unless it is a dict or a list of them."""
    if isinstance(given, Mapping):
        return [given]
    is_list = isinstance(given, list | tuple) and all(isinstance(row, Mapping) for row in given)
    return given if is_list else None  # type: ignore[return-value]


def cells_of(rows: Sequence[Row], name: str) -> list[Any]:
    """Every row must have the column, so that a mistyped name is not taken for a missing value."""
    return [row[name] if name in row else _cell(row, number, name) for number, row in enumerate(rows)]


def _cell(row: Row, number: int, wanted: str) -> Any:
    names = {str(name): name for name in row}
    found = find_name(wanted, names)
    if found is None:
        raise BadCell(number, wanted, f"the row has none. {did_you_mean(wanted, names)} Give null for a missing value.")
    return row[names[found]]
