"""A column's cells as text, and the marks that people leave for a missing value.

A study replays this on its data, so a change here needs a setting that keeps what stored studies got.
"""

import hashlib

import pandas as pd

MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "null", "nat", "#n/a", "<na>", "\\n"),
    *("?", ".", "-", "--", "\u2013", "\u2014"),
)
# These can be real values of a category, but never of a number or a date.
NOT_A_VALUE = (*MISSING, "none", "nil", "missing", "unknown", "#value!", "#div/0!", "#num!", "#ref!", "#null!")


def text(cells: pd.Series) -> pd.Series:
    """Trimmed text, with "" for an absent cell. A whole number has no `.0`."""
    if pd.api.types.is_float_dtype(cells):
        return cells.astype("str").str.removesuffix(".0").fillna("")
    return cells.astype("str").fillna("").str.strip()


def filled(written: pd.Series) -> pd.Series:
    return written[~written.str.lower().isin(NOT_A_VALUE)]


def categories(cells: pd.Series) -> pd.Categorical:
    """A feature's values, with inner spaces evened out and "" for every missing mark."""
    codes, written = pd.factorize(text(cells))
    tidy = written.str.replace("[\\s\u00a0]+", " ", regex=True).str.replace(r"^(-?\d+)[.,]0$", r"\1", regex=True)
    merged, names = pd.factorize(tidy.str.normalize("NFKC").where(~tidy.str.lower().isin(MISSING), ""))
    return pd.Categorical.from_codes(merged[codes], names)


def without_bytes(cells: pd.Series) -> pd.Series:
    """Binary cells as their text or, where they hold none, as a short name that equal cells share."""

    def readable(content: bytes) -> str:
        try:
            return content.decode()
        except UnicodeError:
            return hashlib.sha256(content).hexdigest()[:32]

    if pd.api.types.infer_dtype(cells.to_numpy(object), skipna=True) != "bytes":
        return cells
    return cells.map(readable, na_action="ignore").astype("str")
