"""Dates, with or without a time of day, as days since 1970."""

import datetime
import re

import numpy as np
import pandas as pd

from automl.data.columns import measures
from automl.data.columns.kind import Dropped, Features, Fitted, Kind, Read, Sample
from automl.data.read import cells
from automl.data.read.table import Table
from automl.errors import InputError
from automl.spec.encoding import Column

_CLOCK = r"([ T,]+\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([AaPp][Mm])?\s*(Z|UTC|[+-]\d\d:?(\d\d)?)?)?"
_YEAR_FIRST = r"\d{4}([-/.]\d{1,2}[-/.]\d{1,2}|-\d\d)" + _CLOCK
_YEAR_LAST = r"\d{1,2}(/\d{1,2}/|-\d{1,2}-|\.\d\d\.)(\d{4}|\d\d)" + _CLOCK + r"|\d{1,2}\. ?\d{1,2}\. ?\d{4}" + _CLOCK
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"({'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"\d{1,2}(st|nd|rd|th)?"
_NAMED = rf"([a-z]+day,? |[a-z]{{3}},? )?({_DAY}[-/ .]+{_MONTH}|{_MONTH}[-/ ]+{_DAY})[-/, ]+(\d{{4}}|\d\d)" + _CLOCK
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
    codes, distinct = pd.factorize(cells.text(table.frame[name]))
    year_last = np.asarray(distinct.str.fullmatch(_YEAR_LAST))
    clear = np.asarray(distinct.str.fullmatch(f"({_YEAR_FIRST})|({_NAMED})|(19|20)\\d{{6}}", case=False))
    serial, is_none = np.asarray(distinct.str.fullmatch(_SERIAL)), np.asarray(distinct.str.fullmatch(_NO_DATE))
    day_first = _day_first(table, name, distinct[year_last], column.day_first)
    days = np.full(len(distinct), np.nan)
    days[clear & ~is_none] = _days(distinct[clear & ~is_none], False)
    days[year_last & ~is_none] = _days(distinct[year_last & ~is_none], bool(day_first))
    days[serial] = distinct[serial].astype(float) - _SERIAL_OF_1970
    rest = np.flatnonzero(np.isnan(days))
    days[rest] = [_period_start(cell) for cell in distinct[rest]]
    unreadable = np.isnan(days) & ~is_none & ~np.asarray(distinct.str.lower().isin(cells.NOT_A_VALUE))

    placeholders = _placeholders(days) if column.placeholders is None else column.placeholders
    days[np.isin(days, placeholders)] = np.nan
    spelled = column.replace(day_first=day_first, placeholders=placeholders)
    return Read(spelled, days[codes], table.frame[name][unreadable[codes]])


def fit(column: Column, days: np.ndarray, plain: bool) -> Fitted | Dropped:
    return measures.fit(column, _parts(days), np.isnan(days), plain)


def apply(column: Column, days: np.ndarray) -> Features:
    return measures.apply(column, _parts(days), np.isnan(days))


def describe(column: Column) -> list[str]:
    found = ["time" if part == "value" else part for part in column.scales]
    if column.day_first is not None:
        found.append("read day first" if column.day_first else "read month first")
    return found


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
    moments = pd.DatetimeIndex(np.round(days * 86_400).astype("datetime64[s]"))
    calendar = {"month": moments.month, "day": moments.day, "weekday": moments.day_of_week, "hour": moments.hour}
    return {"value": days, **{name: part.to_numpy(np.float64) for name, part in calendar.items()}}


def _period_start(cell: str) -> float:
    found = _PERIOD.fullmatch(cell)
    if not found:
        return np.nan
    year, quarter = int(found["year"] or found["last_year"]), found["quarter"] or found["leading_quarter"]
    if found["week"]:
        start = datetime.date.fromisocalendar(year, 1, 1) + datetime.timedelta(weeks=int(found["week"]) - 1)
    else:
        start = datetime.date(
            year, 3 * int(quarter) - 2 if quarter else 1 + _MONTHS.index(found["month"][:3].lower()), 1
        )
    return (start - datetime.date(1970, 1, 1)).days


def _days(written: pd.Index, day_first: bool) -> np.ndarray:
    moments = pd.to_datetime(written, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    return (moments.tz_localize(None).as_unit("us").to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def _day_first(table: Table, name: str, written: pd.Index, trained: bool | None) -> bool | None:
    if written.empty:
        return None
    first, second = _leading_numbers(written)
    is_mixed = (first > 12).any() and (second > 12).any()
    if not is_mixed:
        for shown in (_shown_order(written), table.elsewhere(name, _order_in), trained):
            if shown is not None:
                return shown
        if (first == second).all():
            return None
        if written.str.match(r"\d+\.").all():  # nobody puts the month first between dots
            return True
    raise InputError(
        f"{table.name}, column {name!r}: in dates such as {written[np.argmax(first != second)]!r} it is unclear "
        "whether the day or the month comes first. Write them as year-month-day."
    )


def _order_in(column: pd.Series) -> bool | None:
    distinct = pd.Index(cells.text(column).unique())
    return _shown_order(distinct[np.asarray(distinct.str.fullmatch(_YEAR_LAST))])


def _shown_order(written: pd.Index) -> bool | None:
    first, second = _leading_numbers(written)
    if (first > 12).any():
        return True
    return False if (second > 12).any() else None


def _leading_numbers(written: pd.Index) -> np.ndarray:
    return written.str.extract(r"(\d+)\D+(\d+)").astype(int).to_numpy().T


KIND = Kind(
    detect,
    read,
    fit,
    apply,
    describe,
    measures.is_outside,
    measures.compare,
    higher="later dates",
    show_exactly=_show,
)
