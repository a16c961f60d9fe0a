"""A column's cells as numbers, in the spellings that people use."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from automl.data.read.cells import NOT_A_VALUE, filled, text
from automl.data.read.table import Table
from automl.errors import InputError

_SAMPLE = 2_000
_LEAST_THOUSANDS = 1_000
_BARE = "0123456789.,+-eE"
_DECORATION = "[\\s\u00a0\u202f\u2009'\u2019$€£¥₹%]"
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF0B, 0xFF1A)}  # signs and digits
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
_OPEN = r"[+-]?\d{1,3}[.,]\d{3}"


class Numbers(NamedTuple):
    values: np.ndarray  # float64; NaN where missing or unreadable
    unreadable: np.ndarray  # bool
    decimal: str | None = None  # None where nothing showed it
    unit: str | None = None


def read_numbers(
    table: Table, name: str, trained_decimal: str | None = None, trained_size: float | None = None
) -> Numbers:
    """What the table leaves open is settled by the training file's decimal mark, and by its largest number."""
    cells = table.frame[name]
    if pd.api.types.is_numeric_dtype(cells):
        values = cells.to_numpy(np.float64, na_value=np.nan)
        return Numbers(np.where(np.isinf(values), np.nan, values), np.isinf(values))

    written = text(cells)
    bare, unit = _undecorated(written)
    decimal = _shown_decimal(bare) or _open_decimal(table, name, bare, trained_decimal, trained_size)
    values = _parsed(bare, decimal or ".") / np.where(written.str.endswith("%"), 100, 1)
    absent = ~np.isfinite(values)
    unreadable = np.zeros(len(values), bool)
    unreadable[absent] = ~written[absent].str.lower().isin([*NOT_A_VALUE, "-nan", "+nan"])
    return Numbers(np.where(absent, np.nan, values), unreadable, decimal, unit)


def number_share(written: pd.Series) -> float:
    """The share of the filled cells that are spelled like a number, with either decimal mark."""
    bare, _ = _undecorated(filled(written))
    return float(bare.str.fullmatch(f"({_NUMBER['.']})|({_NUMBER[',']})|[+-]?(?i:inf)").mean()) if len(bare) else 0.0


def has_leading_zeros(written: pd.Series) -> bool:
    """`007` is a code, not a quantity."""
    return bool(written.str.fullmatch(r"0\d+").any())


def _parsed(bare: pd.Series, decimal: str) -> np.ndarray:
    cells = pa.array(bare)
    digits = pc.if_else(_matches(cells, _NUMBER[decimal]), cells, None)
    digits = pc.replace_substring(pc.replace_substring(digits, _THOUSANDS[decimal], ""), decimal, ".")
    return pc.cast(digits, pa.float64()).to_numpy(zero_copy_only=False)


def _undecorated(written: pd.Series) -> tuple[pd.Series, str | None]:
    """The cells without currency signs, spaces and the like, and the unit that was taken off all of them."""
    is_decorated = (written.str.strip(_BARE) != "") | written.str.endswith("-")
    if not is_decorated.any():
        return written, None
    bare = written[is_decorated]
    if bare.str.contains("[\uff0b-\uff19]").any():
        bare = bare.str.translate(_FULL_WIDTH)
    unit = _unit(pd.concat([bare, written[~is_decorated & (written != "")]]))
    if unit:
        bare = bare.str.removesuffix(unit)
    bare = bare.str.replace(_DECORATION, "", regex=True).str.replace("[\u2212\u2013]", "-", regex=True)
    bare = bare.str.replace(r"^\((.+)\)$", r"-\1", regex=True).str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    return written.mask(is_decorated, bare), unit


def _unit(written: pd.Series) -> str | None:
    """The one unit that follows every number, as in `39.1 mm`."""
    numeric = written[written.str.match(r"[+-]?\d")]
    found = re.search(r"\d ?((?:[^\W\d_]|[°/]){1,8})$", next(iter(numeric), ""))
    return found[1] if found and numeric.str.fullmatch(rf"[-+\d., ]+{found[1]}").all() else None


def _shown_decimal(bare: pd.Series) -> str | None:
    """The decimal mark that a column's own values prove. In a long one, a sample nearly always does."""
    if len(bare) > _SAMPLE:
        return _most_votes(bare.iloc[:: len(bare) // _SAMPLE]) or _most_votes(_with_marks(bare))
    return _most_votes(_with_marks(bare))


def _decimal_in(cells: pd.Series) -> str | None:
    return _shown_decimal(_undecorated(text(cells))[0])


def _with_marks(bare: pd.Series) -> pd.Series:
    return bare[bare.str.contains(".", regex=False) | bare.str.contains(",", regex=False)]


def _most_votes(bare: pd.Series) -> str | None:
    distinct = pc.unique(pa.array(bare))
    votes = {mark: pc.sum(_matches(distinct, pattern)).as_py() or 0 for mark, pattern in _SURE.items()}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^({pattern})$")


def _open_decimal(table: Table, name: str, bare: pd.Series, trained: str | None, size: float | None) -> str | None:
    """The decimal mark of a column such as `3.750`: by the rest of the file, else as in training."""
    marked = _with_marks(bare)
    open_values = marked[marked.str.fullmatch(_OPEN)]
    if open_values.empty:
        return None
    if shown := table.elsewhere(name, _decimal_in) or file_decimal(table):
        return shown
    has_commas = open_values.str.contains(",").any()
    if trained is None and has_commas and table.separator != ",":
        raise InputError(
            f"{table.name}, column {name!r}: in {open_values.iloc[0]!r} the comma could mark decimals or thousands. "
            "Save the column with a decimal point and no thousands separator."
        )
    if trained is None or not (has_commas or table.reading.training_settles_points):
        return "."
    # Another program wrote this file if the training file's mark makes its numbers far larger than any in training.
    is_too_large = size is not None and table.reading.training_settles_points and size < _LEAST_THOUSANDS / 10
    return open_values.iloc[0][-4] if is_too_large else trained


def file_decimal(table: Table) -> str | None:
    """The decimal mark of the file's numeric columns, if they agree."""
    if table.form and table.form in table.reading.forms:
        return table.form.decimal
    return _guess_file_decimal((table.source.first if table.source else table).frame)


def _guess_file_decimal(frame: pd.DataFrame) -> str | None:
    heads = (text(frame[name][:500]) for name in frame.select_dtypes("str").columns[:100])
    marks = {_decimal_in(head) for head in heads if number_share(head) > 0.9} - {None}
    return marks.pop() if len(marks) == 1 else None
