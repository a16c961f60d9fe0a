"""A column's cells as numbers, in the spellings that people use."""

import contextlib
import re
from collections.abc import Sequence
from numbers import Number
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from automl.data.read.cells import array_of, is_value, mask, matches, strings, text_of
from automl.data.read.table import Table
from automl.errors import InputError

_SAMPLE = 100
_BARE = "0123456789.,+-eE"
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF0B, 0xFF1A)}  # full-width signs and digits
_TIDYING = (
    ("[\\s\u00a0\u202f\u2009'\u2019$€£¥₹%]", ""),
    ("[\u2212\u2013]", "-"),
    (r"^\((.+)\)$", r"-\1"),
    (r"^([\d.,]+)-$", r"-\1"),
)
_THOUSANDS = {".": ",", ",": "."}  # by the decimal mark
_NUMBER = {
    mark: rf"[+-]?((\d+|\d{{1,3}}([{other}]\d{{2,3}})*[{other}]\d{{3}})([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"
    for mark, other in _THOUSANDS.items()
}
_SURE = {  # numbers that can be read in one way only
    mark: rf"[+-]?(\d*[{mark}](\d{{1,2}}|\d{{4,}})|(0|\d{{4,}})?[{mark}]\d+|\d{{1,3}}([{other}]\d{{3}})+[{mark}]\d+"
    rf"|\d{{1,3}}([{other}]\d{{3}}){{2,}})([eE][+-]?\d+)?"
    for mark, other in _THOUSANDS.items()
}
_ANY_NUMBER = f"({_NUMBER['.']})|({_NUMBER[',']})|[+-]?(?i:inf)"
_OPEN = r"[+-]?\d{1,3}[.,]\d{3}"
_PLAIN = {mark: re.compile(rf"-?[0-9]{{1,15}}([{mark}]([0-9]{{1,2}}|[0-9]{{4,}}))?") for mark in _THOUSANDS}


Range = tuple[float, float]


class Numbers(NamedTuple):
    values: np.ndarray  # float64; NaN where missing or unreadable
    unreadable: np.ndarray  # bool
    decimal: str | None = None  # None where nothing showed it
    unit: str | None = None


def read_numbers(
    table: Table, name: str, trained_decimal: str | None = None, trained_range: Range | None = None
) -> Numbers:
    """What the table leaves open is settled by the training file's decimal mark, and by the range of its numbers."""
    cells = table.frame[name]
    if pd.api.types.is_numeric_dtype(cells):
        values = cells.to_numpy(np.float64, na_value=np.nan)
        return Numbers(np.where(np.isinf(values), np.nan, values), np.isinf(values))

    written = strings(cells)
    bare, unit = _undecorated(written)
    decimal = _shown_decimal(bare) or _open_decimal(table, name, bare, trained_decimal, trained_range)
    return _numbers(written, _parsed(bare, decimal or "."))._replace(decimal=decimal, unit=unit)


def read_apart(cells: Sequence[object], decimal: str, unit: str | None, usual: Range | None) -> Numbers:
    """Each cell as a file of that one cell is read, with this unit or none. The result names the other mark if used."""
    values = np.array([_plain(cell, decimal) for cell in cells], np.float64)
    unreadable, rest = np.zeros(len(values), bool), np.flatnonzero(~np.isfinite(values))
    texts = [text_of(cells[row]) for row in rest.tolist()]
    if not any(texts):
        return Numbers(values, unreadable, decimal)
    written = array_of([text.removesuffix(unit) if unit and text != unit else text for text in texts])
    bare, _ = _undecorated(written, may_have_unit=False)
    own, other = _parsed(bare, decimal), _parsed(bare, _THOUSANDS[decimal])
    is_other = np.isnan(own) | matches(bare, _SURE[_THOUSANDS[decimal]])
    if usual:
        fits_own, fits_other = ((usual[0] <= each) & (each <= usual[1]) for each in (own, other))
        is_other |= fits_other & ~fits_own & matches(bare, _OPEN) & ~matches(bare, _SURE[decimal])
    is_other &= ~np.isnan(other)
    found = _numbers(written, np.where(is_other, other, own))
    values[rest], unreadable[rest] = found.values, found.unreadable
    return Numbers(values, unreadable, _THOUSANDS[decimal] if is_other.any() else decimal)


def _plain(cell: object, decimal: str) -> float:
    """NaN where it takes more than `float`."""
    if isinstance(cell, str):
        return float(cell.replace(",", ".")) if _PLAIN[decimal].fullmatch(cell) else np.nan
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if isinstance(cell, Number | np.bool_):
            return float(cell)  # type: ignore[arg-type]
    return np.nan


def _numbers(written: pa.Array, parsed: np.ndarray) -> Numbers:
    values = parsed / np.where(mask(pc.ends_with(written, "%")), 100, 1)
    absent = ~np.isfinite(values)
    unreadable = np.zeros(len(values), bool)
    if absent.any():
        unreadable[absent] = is_value(pc.utf8_ltrim(written.filter(absent), "+-"))  # C writes -nan
    return Numbers(np.where(absent, np.nan, values), unreadable)


def number_share(written: pa.Array) -> float:
    """The share of the filled cells that are spelled like a number, with either decimal mark."""
    bare, _ = _undecorated(written.filter(is_value(written)))
    return float(matches(bare, _ANY_NUMBER).mean()) if len(bare) else 0.0


def has_leading_zeros(written: pa.Array) -> bool:
    """`007` is a code, not a quantity."""
    return bool(matches(written.filter(pc.starts_with(written, "0")), r"0\d+").any())


def file_decimal(table: Table) -> str | None:
    """The decimal mark of the file's numeric columns, if they agree."""
    if table.form and table.form in table.reading.forms:
        return table.form.decimal
    table = table.source.first if table.source else table
    return table.once(_guess_file_decimal)


def _parsed(bare: pa.Array, decimal: str) -> np.ndarray:
    if decimal == ".":
        with contextlib.suppress(pa.ArrowInvalid):  # where every cell is plain, what follows would change none
            return bare.cast(pa.float64()).to_numpy()
    is_number, values = matches(bare, _NUMBER[decimal]), np.full(len(bare), np.nan)
    digits = pc.replace_substring(pc.replace_substring(bare.filter(is_number), _THOUSANDS[decimal], ""), decimal, ".")
    values[is_number] = digits.cast(pa.float64())
    return values


def _undecorated(written: pa.Array, may_have_unit: bool = True) -> tuple[pa.Array, str | None]:
    """The cells without currency signs, spaces and the like, and the unit that was taken off all of them."""
    is_decorated = (pc.binary_length(pc.ascii_trim(written, _BARE)).to_numpy() > 0) | mask(pc.ends_with(written, "-"))
    if not is_decorated.any():
        return written, None
    decorated = written.filter(is_decorated).dictionary_encode()
    bare = decorated.dictionary
    if not mask(pc.string_is_ascii(bare)).all():
        bare = pa.array([cell.translate(_FULL_WIDTH) for cell in bare.to_pylist()], bare.type)
    has_plain = pc.binary_length(written.filter(~is_decorated)).to_numpy().any()
    unit = _unit(bare) if may_have_unit and not has_plain else None
    if unit:
        bare = pc.replace_substring_regex(bare, f"{unit}$", "")
    for pattern, replacement in _TIDYING:
        bare = pc.replace_substring_regex(bare, pattern, replacement)
    return pc.replace_with_mask(written, is_decorated, bare.take(decorated.indices)), unit


def _unit(written: pa.Array) -> str | None:
    """The one unit that follows every number, as in `39.1 mm`."""
    numeric = written.filter(matches(written, r"(?s:[+-]?\d.*)"))
    found = re.search(r"\d ?((?:[^\W\d_]|[°/]){1,8})$", numeric[0].as_py() if len(numeric) else "")
    return found[1] if found and matches(numeric, rf"[-+\d., ]+{found[1]}").all() else None


def _shown_decimal(bare: pa.Array) -> str | None:
    """The decimal mark that a column's own values prove. A sample nearly always does."""
    sample = bare.take(np.arange(0, len(bare), 1 + len(bare) // _SAMPLE))
    return _most_votes(sample) or _most_votes(_with_marks(bare))


def _decimal_in(cells: pd.Series) -> str | None:
    return _shown_decimal(_undecorated(strings(cells))[0])


def _with_marks(bare: pa.Array) -> pa.Array:
    return bare.filter(pc.or_(pc.match_substring(bare, "."), pc.match_substring(bare, ",")))


def _most_votes(bare: pa.Array) -> str | None:
    votes = {mark: int(matches(bare.unique(), pattern).sum()) for mark, pattern in _SURE.items()}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _open_decimal(table: Table, name: str, bare: pa.Array, trained: str | None, usual: Range | None) -> str | None:
    """The decimal mark of a column such as `3.750`: by the rest of the file, or as in training."""
    marked = _with_marks(bare)
    open_values = marked.filter(matches(marked, _OPEN))
    if not len(open_values):
        return None
    if shown := table.elsewhere(name, _decimal_in):
        return shown
    if usual and table.reading.doubts_points:
        fitting = [mark for mark in _THOUSANDS if usual[0] <= np.median(_parsed(open_values, mark)) <= usual[1]]
        if len(fitting) == 1:
            return fitting[0]
    if shown := file_decimal(table):
        return shown
    first, has_commas = open_values[0].as_py(), mask(pc.match_substring(open_values, ",")).any()
    # Semicolons mostly come with decimal commas, where a point marks thousands.
    is_doubtful = table.separator == ";" and table.reading.doubts_points
    if trained is None and (table.separator != "," if has_commas else is_doubtful):
        raise InputError(
            f"{table.name}, column {name!r}: in {first!r} the {'comma' if has_commas else 'point'} could mark decimals "
            "or thousands. Save the file with commas between the columns and no thousands separator."
        )
    if trained is None or not (has_commas or table.reading.doubts_points):
        return "."
    return trained


def _guess_file_decimal(frame: pd.DataFrame) -> str | None:
    names = [name for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.StringDtype)]
    heads = (strings(frame[name][:500]) for name in names[:100])
    marks = {_shown_decimal(_undecorated(head)[0]) for head in heads if number_share(head) > 0.9} - {None}
    return marks.pop() if len(marks) == 1 else None
