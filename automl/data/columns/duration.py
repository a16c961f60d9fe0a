"""Spans of time, as seconds: `1:02:10`, `0 days 00:40:10`, `1h 30m` or `PT90M`."""

import datetime
import functools
import re
from collections.abc import Callable, Sequence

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
from automl.data.read import cells
from automl.data.read.table import Table
from automl.spec.encoding import Column

_UNITS = {  # in the order in which they are written
    "y(?:ears?|rs?)": 365.25 * 86_400,
    "mo(?:nths?|ns?)": 365.25 / 12 * 86_400,
    "w(?:eeks?|ks?)?": 7 * 86_400,
    r"(?:d(?:ays?)?|\.(?=\d\d:\d\d:))": 86_400,  # .NET writes 4.02:59:11
    "h(?:ours?|rs?)?": 3600,
    "m(?:inutes?|ins?)?": 60,
    "s(?:econds?|ecs?)?": 1,
    "ms": 0.001,
}
_AMOUNTS = "".join(rf"(?:(\d{{1,15}}(?:[.,]\d+)?) ?{unit}(?:[, ]+(?:and )?|T)?)?" for unit in _UNITS)
_CLOCK = r"(?:\+?(\d{1,15}):([0-5]\d)(?::([0-5]\d))?([.,]\d+)?)?"
_SPAN = re.compile(rf"(-)?(?:PT?)?(?=\d){_AMOUNTS}{_CLOCK}", re.IGNORECASE)
_ISO = "P([0-9]{1,9}D)?T[0-9]{1,9}H([0-9]{1,9}M)?([0-9]{1,9}S)?|PT[0-9]{1,9}[MS]"
_MINUTES_FIRST = "m:ss"  # how `5:30` is meant in a column that has `1:02:10` too. Else it is hours and minutes


def detect(sample: Sample) -> bool:
    """A bare `5m` or `3D` could be metres or a seat, so some cell must be longer."""
    if sample.dtype.kind == "m":
        return True
    return sample.is_spelled_like(_SPAN) and any(re.search(r":|[a-z]{2}|[a-zA-Z] ?\d", cell) for cell in sample.written)


def read(table: Table, name: str, column: Column) -> Read:
    if column.unit is None:
        has_seconds = cells.text(table.frame[name]).str.contains(r":\d\d[:.,]\d").any()
        column = column.replace(unit=_MINUTES_FIRST if has_seconds else "h:mm")
    return read_each(table, name, column, _parser(column))


def read_apart(column: Column, given: Sequence[object]) -> Apart:
    return each_apart(given, _parser(column))


def fit(column: Column, seconds: np.ndarray, plain: bool) -> Fitted | Dropped:
    return measures.fit(column, {"value": seconds}, np.isnan(seconds), plain, as_codes=False)


def apply(column: Column, seconds: np.ndarray) -> Features:
    return measures.apply(column, {"value": seconds}, np.isnan(seconds))


def describe(column: Column) -> list[str]:
    scale = column.scales.get("value")
    return [f"{_show(scale.low)} to {_show(scale.high)}"] if scale else []


def _parser(column: Column) -> Callable[[str], float]:
    return functools.partial(_seconds, minutes_first=column.unit == _MINUTES_FIRST)


def _seconds(cell: str, minutes_first: bool) -> float:
    found = _SPAN.fullmatch(cell)
    if not found:
        return np.nan
    minus, *amounts, first, second, third, fraction = found.groups()
    named = sum(_number(amount) * seconds for amount, seconds in zip(amounts, _UNITS.values(), strict=True))
    if third is None and minutes_first:
        first, second, third = None, first, second
    clock = 3600 * _number(first) + 60 * _number(second) + _number(third) + _number(fraction)
    if not minus:
        return named + clock
    return clock - named if named else -clock  # Python and pandas write -1 hour as "-1 day, 23:00:00"


def _number(written: str | None) -> float:
    return float(written.replace(",", ".")) if written else 0.0


def _show(seconds: float) -> str:
    if abs(seconds) < 60 or abs(seconds) > 1e9:
        return f"{seconds:.3g} s"
    return ("-" if seconds < 0 else "") + str(datetime.timedelta(seconds=round(abs(seconds))))


KIND = Kind(
    detect,
    read,
    read_apart,
    fit,
    apply,
    describe,
    measures.is_outside,
    measures.compare,
    wanted="a duration, such as 1h 30m",
    higher="longer spans",
    schema=lambda column: spelled("[0-9]{1,9}((:[0-5][0-9]){1,2}| ?[wdhms])|[0-9]{1,9}h [0-9]{1,9}m|" + _ISO),
    show=_show,
)
