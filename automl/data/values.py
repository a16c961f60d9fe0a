"""Read a column's cells as text or numbers, in the spellings that people use."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from automl.data.table import Table
from automl.errors import InputError

MISSING = (
    "",
    "na",
    "n/a",
    "n.a.",
    "nan",
    "null",
    "?",
    "-",
    "--",
    "\u2013",
    "\u2014",
    ".",
    "#n/a",
    "<na>",
    "\\n",
    "nat",
)
# These can be real values of a category, but never of a number or a date.
NOT_A_VALUE = (*MISSING, "none", "nil", "missing", "unknown", "#value!", "#div/0!", "#num!", "#ref!", "#null!")

_DECORATION = "[\\s\u00a0\u202f\u2009'\u2019$€£¥₹%]"
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF0B, 0xFF1A)}  # signs and digits
_SURE = {  # numbers that can be read in one way only
    mark: rf"[+-]?(\d*[{mark}](\d{{1,2}}|\d{{4,}})|(0|\d{{4,}})?[{mark}]\d+|\d{{1,3}}([{other}]\d{{3}})+[{mark}]\d+"
    rf"|\d{{1,3}}([{other}]\d{{3}}){{2,}})([eE][+-]?\d+)?"
    for mark, other in (".,", ",.")
}
_NUMBER = {
    mark: rf"[+-]?((\d+|\d{{1,3}}([{other}]\d{{2,3}})*[{other}]\d{{3}})([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"
    for mark, other in (".,", ",.")
}


class Parsed(NamedTuple):
    values: np.ndarray  # float64; NaN where missing or unreadable; dates are days since 1970
    unreadable: np.ndarray  # bool
    decimal: str | None = None
    day_first: bool | None = None
    unit: str | None = None


def text(cells: pd.Series) -> pd.Series:
    """Trimmed text, with "" for an absent cell. A whole number has no `.0`."""
    if pd.api.types.is_float_dtype(cells):
        return cells.astype("str").str.removesuffix(".0").fillna("")
    return cells.astype("str").fillna("").str.strip()


def categories(cells: pd.Series) -> pd.Categorical:
    """A feature's values, with inner spaces evened out and "" for every missing mark."""
    codes, written = pd.factorize(text(cells))
    tidy = written.str.replace("[\\s\u00a0]+", " ", regex=True).str.replace(r"^(-?\d+)[.,]0$", r"\1", regex=True)
    merged, names = pd.factorize(tidy.str.normalize("NFKC").where(~tidy.str.lower().isin(MISSING), ""))
    return pd.Categorical.from_codes(merged[codes], names)


def numbers(table: Table, name: str, trained_decimal: str | None = None) -> Parsed:
    cells = table.frame[name]
    if pd.api.types.is_numeric_dtype(cells):
        return _finite(cells.to_numpy(np.float64, na_value=np.nan), None)
    written = text(cells)
    plain = _plain_numbers(written)
    # "1.234" alone is a fraction, unless the rest of the file writes fractions with a comma.
    if plain is not None and not (_could_be_thousands(written) and _file_decimal(table) == ","):
        return _finite(plain, None)

    codes, distinct = pd.factorize(written)
    bare = _undecorated(distinct)
    mark = _decimal_of(bare) or _open_decimal(table, name, bare, trained_decimal)
    readable = np.asarray(bare.str.fullmatch(_NUMBER[mark]))
    digits = bare[readable].str.replace("," if mark == "." else ".", "").str.replace(",", ".")
    values = np.full(len(distinct), np.nan)
    values[readable] = pc.cast(pa.array(digits), pa.float64()).to_numpy(zero_copy_only=False)
    values[np.asarray(distinct.str.endswith("%"))] /= 100
    unreadable = ~np.isfinite(values) & ~np.asarray(distinct.str.lower().isin(NOT_A_VALUE))
    return Parsed(np.where(np.isfinite(values), values, np.nan)[codes], unreadable[codes], mark, unit=_unit(distinct))


def number_share(written: pd.Series) -> float:
    """The share of the filled cells that are spelled like a number, with either decimal mark."""
    bare = _undecorated(filled_cells(written))
    return float(bare.str.fullmatch(f"({_NUMBER['.']})|({_NUMBER[',']})|[+-]?(?i:inf)").mean()) if len(bare) else 0.0


def has_leading_zeros(written: pd.Series) -> bool:
    """`007` is a code, not a quantity."""
    return bool(written.str.fullmatch(r"0\d+").any())


def _plain_numbers(written: pd.Series) -> np.ndarray | None:
    """The quick way, for a column that holds only numbers as programs write them, and blanks."""
    cells = pa.array(written)
    blank = pc.is_in(cells, pa.array(["", "NA", "?", "NULL", "N/A"], cells.type))
    try:
        return pc.cast(pc.if_else(blank, None, cells), pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _finite(values: np.ndarray, decimal: str | None) -> Parsed:
    infinite = np.isinf(values)
    return Parsed(np.where(infinite, np.nan, values), infinite, decimal)


def filled_cells(written: pd.Series) -> pd.Series:
    return written[~written.str.lower().isin(NOT_A_VALUE)]


def _unit(written: pd.Series | pd.Index) -> str | None:
    """The one unit that follows every number, as in `39.1 mm`."""
    numeric = written[written.str.match(r"[+-]?\d")]
    found = re.search(r"\d ?((?:[^\W\d_]|[°/]){1,8})$", next(iter(numeric), ""))
    return found[1] if found and numeric.str.fullmatch(rf"[-+\d., ]+{found[1]}").all() else None


def _undecorated(written: pd.Series | pd.Index) -> pd.Series | pd.Index:
    if written.str.contains("[\uff0b-\uff19]").any():
        written = written.str.translate(_FULL_WIDTH)
    written = written.str.removesuffix(unit) if (unit := _unit(written)) else written
    bare = written.str.replace(_DECORATION, "", regex=True).str.replace("[\u2212\u2013]", "-", regex=True)
    return bare.str.replace(r"^\((.+)\)$", r"-\1", regex=True).str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)


def _could_be_thousands(written: pd.Series) -> bool:
    dotted = written[written.str.contains(".", regex=False)]
    grouped = r"[+-]?[1-9]\d{0,2}\.\d{3}"
    return len(dotted) > 0 and all(part.str.fullmatch(grouped).all() for part in (dotted[:50], dotted))


def _decimal_of(bare: pd.Series | pd.Index) -> str | None:
    votes = {mark: int(bare.str.fullmatch(pattern).sum()) for mark, pattern in _SURE.items()}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _file_decimal(table: Table) -> str | None:
    """The decimal mark of the file's numeric columns, if they agree."""
    heads = (text(table.frame[name][:500]) for name in table.frame.select_dtypes("str").columns[:100])
    marks = {_decimal_of(_undecorated(head)) for head in heads if number_share(head) > 0.9} - {None}
    return marks.pop() if len(marks) == 1 else None


def _open_decimal(table: Table, name: str, bare: pd.Index, trained: str | None) -> str:
    """The decimal mark of a column whose own values leave it open."""
    marked = bare[bare.str.fullmatch(r"[+-]?\d{1,3}[.,]\d{3}")]
    if marked.empty:
        return "."
    mark = _file_decimal(table) or trained
    if mark is None and table.separator != "," and marked.str.contains(",").any():
        raise InputError(
            f"{table.name}, column {name!r}: in {marked[0]!r} the comma could mark decimals or thousands. "
            "Save the column with a decimal point and no thousands separator."
        )
    return mark or "."
