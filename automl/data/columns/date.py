"""Dates, with or without a time of day, as days since 1970."""

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from automl.data.columns import measures
from automl.data.columns.kind import Apart, Dropped, Features, Fitted, Kind, Read, Sample, spelled
from automl.data.read import cells
from automl.data.read.table import Table
from automl.errors import InputError
from automl.spec.encoding import Column

_CLOCK = r"([ T,]+\d{1,2}:\d\d(:\d\d([.,]\d+)?)?[ \t\n\f\r]*([AaPp][Mm])?[ \t\n\f\r]*(Z|UTC|[+-]\d\d:?(\d\d)?)?)?"
_YEAR_FIRST = r"\d{4}([-/.]\d{1,2}[-/.]\d{1,2}|-\d\d)" + _CLOCK
_YEAR_LAST = r"\d{1,2}(/\d{1,2}/|-\d{1,2}-|\.\d\d\.)(\d{4}|\d\d)" + _CLOCK + r"|\d{1,2}\. ?\d{1,2}\. ?\d{4}" + _CLOCK
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"({'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"\d{1,2}(st|nd|rd|th)?"
_NAMED = rf"([a-z]+day,? |[a-z]{{3}},? )?({_DAY}[-/ .]+{_MONTH}|{_MONTH}[-/ ]+{_DAY})[-/, ]+(\d{{4}}|\d\d)" + _CLOCK
_CLEAR = rf"(?i:({_YEAR_FIRST})|({_NAMED})|(19|20)\d{{6}})"
_SERIAL = r"[2-6]\d{4}(\.\d+)?"  # a spreadsheet's date, shown as a number
_SERIAL_OF_1970 = 25_569
_DATE = re.compile(f"({_YEAR_FIRST})|({_YEAR_LAST})|({_NAMED})", re.IGNORECASE)
_NO_DATE = (
    r"(000[01]|9999|[2-9]999|[3-9]000)[-/.]?\d\d[-/.]?\d\d.*|\d\d?[-/.]\d\d?[-/.](000[01]|[2-9]999|[3-9]000)( .*)?"
)
_DIGITS = re.compile(r"((19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01]))?")  # 20240131, or a blank
_PERIOD = re.compile(  # a week, a quarter or a month, which counts as its first day
    r"(?P<year>(19|20)\d\d)[- ]?(w(?P<week>[0-4]\d|5[0-3])|q(?P<quarter>[1-4]))"
    rf"|(q(?P<leading_quarter>[1-4])|(?P<month>{_MONTH}))[-/ ]+(?P<last_year>(19|20)\d\d)",
    re.IGNORECASE,
)
_YEARS = 365.25


def detect(sample: Sample) -> bool:
    if sample.is_spelled_like(_DATE) or sample.is_spelled_like(_PERIOD):
        return True
    if sample.glance and all(map(_DIGITS.fullmatch, sample.glance)) and all(map(_DIGITS.fullmatch, sample.written)):
        return any(sample.written)
    if sample.holds_numbers or "date" not in sample.name.casefold():
        return False
    return any(sample.written) and all(re.fullmatch(f"({_SERIAL})?", cell) for cell in sample.written)


def read(table: Table, name: str, column: Column) -> Read:
    encoded = cells.strings(table.frame[name]).dictionary_encode()
    codes, distinct = encoded.indices.to_numpy(), encoded.dictionary
    day_first = _day_first(table, name, _with_year_last(distinct), column.day_first)
    days, unreadable = _read(distinct, np.full(len(distinct), bool(day_first)))
    placeholders = _placeholders(days) if column.placeholders is None else column.placeholders
    days[np.isin(days, placeholders)] = np.nan
    seen = column.replace(day_first=day_first, placeholders=placeholders)
    return Read(seen, days[codes], table.frame[name][unreadable[codes]])


def read_apart(column: Column, given: Sequence[object]) -> Apart:
    """The day or the month comes first as in training, unless the cell itself rules that out."""
    written = cells.array_of([_shortened(cells.text_of(cell)) for cell in given])
    day_first, is_unclear = np.zeros((2, len(given)), bool)
    has_other_order = False
    for row in np.flatnonzero(cells.matches(written, _YEAR_LAST)).tolist():
        order = _order_of(written[row].as_py(), column.day_first)
        day_first[row], is_unclear[row] = bool(order), order is None
        has_other_order |= column.day_first not in (None, order)
    days, unreadable = _read(written, day_first)
    unreadable |= is_unclear & ~np.isnan(days)
    days[np.isin(days, column.placeholders or ())] = np.nan
    return Apart(days, np.flatnonzero(unreadable).tolist(), has_other_order)


def fit(column: Column, days: np.ndarray, plain: bool) -> Fitted | Dropped:
    return measures.fit(column, _parts(days), np.isnan(days), plain)


def apply(column: Column, days: np.ndarray) -> Features:
    return measures.apply(column, _parts(days), np.isnan(days))


def describe(column: Column) -> list[str]:
    found = ["time" if part == "value" else part for part in column.scales]
    if column.day_first is not None:
        found.append("read day first" if column.day_first else "read month first")
    return found


def schema(column: Column) -> dict[str, Any]:
    serial = {"type": "number", "minimum": 20_000, "exclusiveMaximum": 70_000}
    day = "(19|20)[0-9]{2}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
    leap_day = "(19|20)(0[48]|[2468][048]|[13579][26])-02-29|2000-02-29"
    clock = "[ T]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?)?(Z|[+-](0[0-9]|1[0-4]):[0-5][0-9])?"
    return {"anyOf": [{"type": "string", "format": "date"}, spelled(f"({day}|{leap_day}){clock}"), serial]}


def _show(days: float) -> str:
    return str(np.datetime64(round(days * 86_400), "s")).replace("T", " ").removesuffix(" 00:00:00")


def _placeholders(days: np.ndarray) -> tuple[float, ...]:
    """Days such as 1900-01-01 and 2099-12-31: at the turn of a year, and decades from the ordinary dates."""
    known = np.unique(days[~np.isnan(days)])
    moments = pd.DatetimeIndex(np.floor(known).astype("datetime64[D]"))
    is_turn = np.asarray((moments.day_of_year == 1) | ((moments.month == 12) & (moments.day >= 30)))
    ordinary = known[~is_turn]
    if len(ordinary) < max(2, len(known) / 3):
        return ()
    reach = max(15 * _YEARS, np.ptp(ordinary) / 2)
    return tuple(known[is_turn & ((known < ordinary[0] - reach) | (known > ordinary[-1] + reach))].tolist())


def _parts(days: np.ndarray) -> measures.Parts:
    moments = np.round(days * 86_400).astype("datetime64[s]")
    dates, months = moments.astype("datetime64[D]"), moments.astype("datetime64[M]")
    calendar = {
        "month": months.astype(np.int64) % 12 + 1,
        "day": (dates - months).astype(np.int64) + 1,
        "weekday": (dates.astype(np.int64) + 3) % 7,  # 1970 began on a Thursday
        "hour": (moments - dates).astype(np.int64) // 3600,
    }
    return {"value": days, **{name: np.where(np.isnan(days), np.nan, part) for name, part in calendar.items()}}


def _read(written: pa.Array, day_first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The days, and which cells are unreadable."""
    year_last, clear = cells.matches(written, _YEAR_LAST), cells.matches(written, _CLEAR)
    serial, is_none = cells.matches(written, _SERIAL), cells.matches(written, _NO_DATE)
    texts, days = written.to_numpy(zero_copy_only=False), np.full(len(written), np.nan)
    for chosen, order in ((clear | (year_last & ~day_first), False), (year_last & day_first, True)):
        if (chosen := chosen & ~is_none).any():
            days[chosen] = _days(texts[chosen], order)
    days[serial] = texts[serial].astype(float) - _SERIAL_OF_1970
    rest = np.flatnonzero(np.isnan(days))
    days[rest] = [_period_start(cell) for cell in texts[rest]]
    return days, np.isnan(days) & ~is_none & cells.is_value(written)


def _period_start(cell: str) -> float:
    found = _PERIOD.fullmatch(cell)
    if not found:
        return np.nan
    year, quarter = int(found["year"] or found["last_year"]), found["quarter"] or found["leading_quarter"]
    if found["week"]:
        start = datetime.date.fromisocalendar(year, 1, 1) + datetime.timedelta(weeks=int(found["week"]) - 1)
    else:
        start = datetime.date(
            year, 3 * int(quarter) - 2 if quarter else 1 + _MONTHS.index(found["month"][:3].casefold()), 1
        )
    return (start - datetime.date(1970, 1, 1)).days


def _days(written: np.ndarray, day_first: bool) -> np.ndarray:
    moments = pd.to_datetime(written, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    return (moments.tz_localize(None).as_unit("us").to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def _day_first(table: Table, name: str, written: list[str], trained: bool | None) -> bool | None:
    if not written:
        return None
    first, second = _leading_numbers(written)
    is_mixed = (first > 12).any() and (second > 12).any()
    if not is_mixed:
        for shown in (_shown_order(written), table.elsewhere(name, _order_in), trained):
            if shown is not None:
                return shown
        if (first == second).all():
            return None
        if _usual_order(written):
            return True
    raise InputError(
        f"{table.name}, column {name!r}: in dates such as {written[np.argmax(first != second)]!r} it is unclear "
        "whether the day or the month comes first. Write them as year-month-day."
    )


def _order_of(cell: str, trained: bool | None) -> bool | None:
    """Whether its day comes first. None where that is open, and matters."""
    for order in (_shown_order([cell]), trained, _usual_order([cell])):
        if order is not None:
            return order
    first, second = _leading_numbers([cell])
    return False if first == second else None


def _shortened(cell: str) -> str:
    """Beside one cell with nanoseconds, pandas can read no far date. A cell that is too long is left unreadable."""
    return re.sub(r"(:\d\d[.,]\d{6})\d+", r"\1", cell) if len(cell) <= cells.LONGEST else "too long"


def _with_year_last(written: pa.Array) -> list[str]:
    return written.filter(cells.matches(written, _YEAR_LAST)).to_pylist()


def _order_in(column: pd.Series) -> bool | None:
    return _shown_order(_with_year_last(cells.strings(column).unique()))


def _usual_order(written: list[str]) -> bool | None:
    """Nobody puts the month first between dots."""
    return True if all(re.match(r"\d+\.", cell) for cell in written) else None


def _shown_order(written: list[str]) -> bool | None:
    first, second = _leading_numbers(written)
    if (first > 12).any():
        return True
    return False if (second > 12).any() else None


def _leading_numbers(written: list[str]) -> np.ndarray:
    """(2, cells)."""
    return np.array([re.split(r"\D+", cell, maxsplit=2)[:2] for cell in written], int).reshape(-1, 2).T


KIND = Kind(
    detect,
    read,
    read_apart,
    fit,
    apply,
    describe,
    measures.is_outside,
    measures.compare,
    schema=schema,
    wanted="a clear and possible date, such as 2024-01-31",
    higher="later dates",
    show_exactly=_show,
)
