"""Rows as dicts, from JSON or from Python."""

from collections.abc import Mapping, Sequence
from typing import Any

from automl.data.read.table import finder
from automl.errors import BadCell, some

Row = Mapping[str, Any]


def rows_in(given: object) -> Sequence[Row] | None:
    """None unless it is a dict or a list of them."""
    if isinstance(given, Mapping):
        return [given]
    is_list = isinstance(given, list | tuple) and all(isinstance(row, Mapping) for row in given)
    return given if is_list else None  # type: ignore[return-value]


def columns_of(rows: Sequence[Row], names: Sequence[str]) -> list[list[Any]]:
    """The cells of each. Every row must have them all, so that a mistyped name is not taken for a missing value."""
    spellings: dict[tuple[str, ...], list[str]] = {}
    found = []
    for number, row in enumerate(rows):
        keys = names
        if not all(name in row for name in names):
            if (own := tuple(row)) not in spellings:
                spellings[own] = _keys(row, number, names)
            keys = spellings[own]
        found.append([row[key] for key in keys])
    return list(map(list, zip(*found, strict=True))) if rows else [[] for _ in names]


def _keys(row: Row, number: int, names: Sequence[str]) -> list[str]:
    by_text = {str(key): key for key in row}
    find, keys = finder(by_text), []
    for name in names:
        if (text := find(name)) is None:
            others = f", and has {some(by_text, 12)}" if row else ""
            raise BadCell(number, name, f"the row lacks it{others}. Add it, even where it has no value.")
        keys.append(by_text[text])
    return keys
