"""Numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from automl.data.columns import measures
from automl.data.columns.kind import (
    READABLE,
    SCALARS,
    Apart,
    Dropped,
    Features,
    Fitted,
    Kind,
    Read,
    Sample,
    Tally,
    spelled,
)
from automl.data.read import numbers
from automl.data.read.table import Table, words_of
from automl.errors import InputError
from automl.spec.encoding import Column

_MOSTLY = 0.6  # enough for measurements with remarks such as "<0.5" among them
_FORMS = 15
_POSTCODE = {"zip", "zipcode", "postcode", "postal", "plz", "pincode"}
_ID_NAME = re.compile(r"(^|[ _.-])(id|key|index|no|nr|number|uuid)$|^(id[ _.-]|unnamed|column 1$)", re.IGNORECASE)


def detect(sample: Sample) -> bool:
    if isinstance(sample.dtype, pd.CategoricalDtype) or sample.dtype.kind == "m":
        return False
    if _POSTCODE & set(words_of(sample.name)) and sample.repeats:
        return False
    if sample.holds_numbers or sample.number_share >= READABLE:
        return True
    return sample.number_share >= _MOSTLY and not sample.repeats and not _are_codes(sample)


def _are_codes(sample: Sample) -> bool:
    """Such as tickets, some with letters and some without. Remarks on measurements come in few forms."""
    forms = Counter(re.sub(r"[\d\s]+", "", cell) for cell in sample.written if cell)
    return (
        len(forms) > _FORMS
        and forms[""] >= _MOSTLY * forms.total()
        and sum(map(_has_digit, sample.written)) > 0.95 * forms.total()
    )


def _has_digit(cell: str) -> bool:
    return any(map(str.isdecimal, cell))


def is_id(name: str, values: np.ndarray) -> bool:
    """Whole numbers that differ in every row, and either count the rows or are named like an id."""
    rows, known = len(values), values[~np.isnan(values)]
    if rows < 10 or (known != np.round(known)).any() or len(np.unique(known)) < 0.99 * rows:
        return False
    counts_rows = bool(np.ptp(known) < 2.1 * rows and (np.diff(known) > 0).mean() > 0.99)
    return counts_rows or bool(_ID_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def read(table: Table, name: str, column: Column) -> Read:
    found = numbers.read_numbers(table, name, column.decimal, _plausible(column))
    if found.unit and column.unit not in (None, found.unit):
        raise InputError(f"{table.name}, column {name!r}: the unit is {found.unit!r}. Convert it to {column.unit!r}.")
    seen = column.replace(decimal=found.decimal or column.decimal, unit=found.unit or column.unit)
    return Read(seen, found.values, table.frame[name][found.unreadable] if found.unreadable.any() else ())


def read_apart(column: Column, given: Sequence[object]) -> Apart:
    decimal = column.decimal or "."
    found = numbers.read_apart(given, decimal, column.unit, _plausible(column))
    return Apart(found.values, found.unreadable.nonzero()[0].tolist(), found.decimal != decimal)


def _plausible(column: Column) -> tuple[float, float] | None:
    """Ten times beyond the training range, which is still far less than a misread mark makes."""
    if (scale := column.scales.get("value")) is None:
        return None
    return min(scale.low / 10, scale.low * 10), max(scale.high / 10, scale.high * 10)


def fit(column: Column, values: np.ndarray, plain: bool) -> Fitted | Dropped:
    return measures.fit(column, {"value": values}, np.isnan(values), plain)


def apply(column: Column, values: np.ndarray) -> Features:
    return measures.apply(column, {"value": values}, np.isnan(values))


def describe(column: Column) -> list[str]:
    if (scale := column.scales.get("value")) is None:
        return []
    found = [f"{scale.low:.6g} to {scale.high:.6g} {column.unit or ''}".strip()]
    if column.whole_numbers:
        found.append("a category too")
    return found


def schema(column: Column) -> dict[str, Any]:
    whole = "[0-9]{1,99}([.,][0-9]*)?|[0-9]{1,3}((,[0-9]{3})+([.][0-9]+)?|([.][0-9]{3})+(,[0-9]+)?)"
    number = f"[+-]?[$€£¥₹]?({whole}|[.,][0-9]+)([eE][+-]?[0-9])? ?([%$€£¥₹]|{column.unit or ''})"
    return spelled(number, SCALARS)


def compare(place: str, column: Column, tally: Tally) -> list[str]:
    scale = column.scales.get("value")
    if scale is None:
        return []
    if outside := measures.compare(place, column, tally, f" of {scale.low:.6g} to {scale.high:.6g}"):
        return outside
    if len(tally.numbers) < 30 or abs(np.median(tally.numbers) - scale.center) <= 2 * scale.spread:
        return []
    return [
        f"{place}: the median of {tally.rows - tally.missing:,} values is {np.median(tally.numbers):.4g}, "
        f"against {scale.center:.4g} in training."
    ]


KIND = Kind(
    detect,
    read,
    read_apart,
    fit,
    apply,
    describe,
    measures.is_outside,
    compare,
    is_id=is_id,
    is_number=True,
    schema=schema,
    show="{:.4g}".format,
)
