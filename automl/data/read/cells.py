"""A column's cells as text, and the marks that people leave for a missing value.

A study replays this on its data, so a change here needs a setting that keeps what stored studies got.
"""

import hashlib
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "null", "nat", "#n/a", "<na>", "\\n"),
    *("?", ".", "-", "--", "\u2013", "\u2014"),
)
# These can be real values of a category, but never of a number or a date.
NOT_A_VALUE = (*MISSING, "none", "nil", "missing", "unknown", "#value!", "#div/0!", "#num!", "#ref!", "#null!")
_NOT_A_VALUE = pa.array(NOT_A_VALUE, pa.large_string())
_MISSING = pa.array(MISSING, pa.large_string())
_SPACES = re.compile("[ \t\n\f\r\u00a0]+")
_WHOLE = re.compile(r"(-?[0-9]+)[.,]0")
_PIECE = re.compile(r".{1,2000}(?= |$)|.{1,2000}", re.DOTALL)
_FEW = 1_000
LONGEST = 200  # characters of a number, a date or a time. A pattern could take long over many more


def strings(cells: pd.Series) -> pa.Array:
    """Trimmed text, with "" for an absent cell. A whole number has no `.0`.

    Work that is done for every column uses these, since each step in pandas costs ten times as much to start.
    """
    if pd.api.types.is_float_dtype(cells):
        cells = cells.astype("str").str.removesuffix(".0")
    elif not isinstance(cells.dtype, pd.StringDtype):
        cells = cells.astype("str")
    written = pa.array(cells.array, pa.large_string())
    if isinstance(written, pa.ChunkedArray):
        written = written.combine_chunks()
    return pc.utf8_trim_whitespace(written.fill_null("") if written.null_count else written)


def text_of(cell: object) -> str:
    """`strings`, of a single cell."""
    if isinstance(cell, str):
        return cell.strip() if cell.isascii() else cell.encode(errors="replace").decode().strip()
    if isinstance(cell, bytes):
        return _readable(cell).strip()
    if isinstance(cell, np.ndarray):  # NumPy would shorten a long one, and leave out its commas
        cell = cell.tolist()
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    return str(cell).removesuffix(".0") if isinstance(cell, float | np.floating) else str(cell)


def array_of(texts: Sequence[str]) -> pa.Array:
    return pa.array(texts, pa.large_string())


def text(cells: pd.Series) -> pd.Series:
    """`strings`, as a column."""
    return pd.Series(pd.array(strings(cells), "str"), cells.index, name=cells.name)


def is_value(written: pa.Array) -> np.ndarray:
    """Which cells hold something that could be a number or a date."""
    return ~mask(pc.is_in(pc.utf8_lower(written), _NOT_A_VALUE))


def is_filled(written: pa.Array) -> np.ndarray:
    return ~mask(pc.is_in(pc.utf8_lower(written), _MISSING))


def mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)


def matches(written: pa.Array, pattern: str) -> np.ndarray:
    """Arrow compiles its pattern at every call, which only many or long cells repay."""
    if len(written) <= _FEW and max(map(len, texts := written.to_pylist()), default=0) <= LONGEST:
        return np.array(list(map(re.compile(pattern, re.ASCII).fullmatch, texts)), bool)
    return mask(pc.match_substring_regex(written, f"^({pattern})$"))


def category_of(written: str) -> str:
    """A trimmed cell as a feature's value, with inner spaces evened out and "" for every missing mark."""
    if "  " in written or not written.isprintable():
        written = _SPACES.sub(" ", written)
    if whole := written.endswith("0") and _WHOLE.fullmatch(written):
        return whole[1]
    if written.isascii():
        return "" if written[:LONGEST].lower() in MISSING else written
    pieces = _PIECE.findall(written)  # normalising takes quadratic time over a long run of accents
    return "" if written in MISSING else "".join(unicodedata.normalize("NFKC", piece) for piece in pieces)


def categories(cells: pd.Series) -> pd.Categorical:
    written = strings(cells).dictionary_encode()
    merged, names = pd.factorize(np.array(list(map(category_of, written.dictionary.to_pylist())), object))
    return pd.Categorical.from_codes(merged[written.indices.to_numpy()], pd.Index(names, "str"))


def without_bytes(cells: pd.Series) -> pd.Series:
    """Binary cells as their text or, where they hold none, as a short name that equal cells share.

    Half an emoji, which text that was cut short can end in, becomes a question mark.
    """
    held = pd.api.types.infer_dtype(cells.to_numpy(object), skipna=True)
    if held in ("string", "mixed", "mixed-integer"):
        whole = [cell.encode(errors="replace").decode() if isinstance(cell, str) else cell for cell in cells]
        return pd.Series(whole, cells.index, object)
    if held != "bytes":
        return cells
    return cells.map(_readable, na_action="ignore").astype("str")


def _readable(content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeError:
        return hashlib.sha256(content).hexdigest()[:32]
