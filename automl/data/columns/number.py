"""Numbers."""

import re

import numpy as np

from automl.data.columns import measures
from automl.data.columns.kind import READABLE, Dropped, Features, Fitted, Kind, Read, Sample
from automl.data.read.numbers import read_numbers
from automl.data.read.table import Table
from automl.errors import InputError, counted
from automl.spec.encoding import Column

_MOSTLY = 0.6  # enough for measurements with remarks such as "<0.5" among them
_ID_NAME = re.compile(r"(^|[ _.-])(id|key|index|no|nr|number|uuid)$|^(id[ _.-]|unnamed|column 1$)", re.IGNORECASE)


def detect(sample: Sample) -> bool:
    if sample.holds_numbers or sample.number_share >= READABLE:
        return True
    return sample.number_share >= _MOSTLY and not sample.repeats


def is_id(name: str, values: np.ndarray) -> bool:
    """Whole numbers that differ in every row, and either count the rows or are named like an id."""
    rows, numbers = len(values), values[~np.isnan(values)]
    if rows < 10 or (numbers != np.round(numbers)).any() or len(np.unique(numbers)) < 0.99 * rows:
        return False
    counts_rows = bool(np.ptp(numbers) < 2.1 * rows and (np.diff(numbers) > 0).mean() > 0.99)
    return counts_rows or bool(_ID_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def read(table: Table, name: str, column: Column) -> Read:
    found = read_numbers(table, name, column.decimal)
    if found.unit and column.unit not in (None, found.unit):
        raise InputError(f"{table.name}, column {name!r}: the unit is {found.unit!r}. Convert it to {column.unit!r}.")
    spelled = column.replace(decimal=found.decimal, unit=found.unit)
    return Read(spelled, found.values, table.frame[name][found.unreadable])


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


def compare(place: str, column: Column, values: np.ndarray) -> list[str]:
    if (scale := column.scales.get("value")) is None:
        return []
    if outside := measures.count_outside(column, values):
        count = counted(outside, "value is", "values are")
        return [f"{place}: {count} well outside the training range of {scale.low:.6g} to {scale.high:.6g}."]
    known = values[~np.isnan(values)]
    if len(known) >= 30 and abs(np.median(known) - scale.center) > 2 * scale.spread:
        return [
            f"{place}: the median of {len(known):,} values is {np.median(known):.6g}, "
            f"against {scale.center:.6g} in training."
        ]
    return []


KIND = Kind(detect, read, fit, apply, describe, compare, is_id=is_id, show="{:.4g}".format)
