"""Times of day, as hours since midnight."""

import re
from collections.abc import Sequence

import numpy as np

from automl.data.columns import measures
from automl.data.columns.kind import (
    Apart,
    Dropped,
    Features,
    Fitted,
    Kind,
    Read,
    Sample,
    each_apart,
    read_each,
    spelled,
)
from automl.data.read.table import Table, words_of
from automl.spec.encoding import Column

_TIME = re.compile(
    r"(\d\d?)(?::([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?|(?= ?[ap]))"
    r"\s*(?:([ap])\.?m\.?)?\s*(?:h|uhr|z|utc|[+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)
_SPANS = {"duration", "length", "elapsed", "spent", "taken", "wait", "lap", "pace", "runtime", "dauer"}


def detect(sample: Sample) -> bool:
    if _SPANS & set(words_of(sample.name)) or not sample.is_spelled_like(_TIME):
        return False
    return not any(_hours(cell) > 24 for cell in sample.written)


def read(table: Table, name: str, column: Column) -> Read:
    return read_each(table, name, column, _hours)


def read_apart(column: Column, given: Sequence[object]) -> Apart:
    return each_apart(given, _hours)


def fit(column: Column, hours: np.ndarray, plain: bool) -> Fitted | Dropped:
    return measures.fit(column, _parts(hours), np.isnan(hours), plain)


def apply(column: Column, hours: np.ndarray) -> Features:
    return measures.apply(column, _parts(hours), np.isnan(hours))


def describe(column: Column) -> list[str]:
    scale = column.scales.get("value")
    return [f"{_show(scale.low)} to {_show(scale.high)}"] if scale else []


def _hours(cell: str) -> float:
    found = _TIME.fullmatch(cell)
    if not found:
        return np.nan
    hour, minute, second, half = found.groups("0")
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half.lower() == "p")
    return hours + int(minute) / 60 + float(second.replace(",", ".")) / 3600


def _parts(hours: np.ndarray) -> measures.Parts:
    """On a circle too, where 23:59 lies beside midnight."""
    angle = 2 * np.pi * hours / 24
    return {"value": hours, "hour": np.floor(hours), "sine": np.sin(angle), "cosine": np.cos(angle)}


def _show(hours: float) -> str:
    return "{:02}:{:02}".format(*divmod(round(60 * hours), 60))


KIND = Kind(
    detect,
    read,
    read_apart,
    fit,
    apply,
    describe,
    measures.is_outside,
    measures.compare,
    wanted="a time of day, such as 17:30",
    higher="later times",
    schema=lambda column: spelled("[0-9]{1,2}(:[0-5][0-9]){1,2}( ?[AaPp][Mm])?"),
    show=_show,
)
