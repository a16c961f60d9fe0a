"""Dates, with or without a time of day, as days since 1970."""

import numpy as np
import pandas as pd

from automl.data.columns import measures
from automl.data.columns.kind import READABLE, Dropped, Features, Fitted, Kind, Read, Sample
from automl.data.read import cells
from automl.data.read.table import Table
from automl.errors import InputError, counted
from automl.spec.encoding import Column

_CLOCK = r"([ T,]+\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([AaPp][Mm])?\s*(Z|UTC|[+-]\d\d:?(\d\d)?)?)?"
_YEAR_FIRST = r"\d{4}([-/.]\d{1,2}[-/.]\d{1,2}|-\d\d)" + _CLOCK
_YEAR_LAST = r"\d{1,2}(/\d{1,2}/|-\d{1,2}-|\.\d\d\.)(\d{4}|\d\d)" + _CLOCK + r"|\d{1,2}\. ?\d{1,2}\. ?\d{4}" + _CLOCK
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?"
_DAY = r"\d{1,2}(st|nd|rd|th)?"
_NAMED = rf"([a-z]+day,? |[a-z]{{3}},? )?({_DAY}[-/ .]+{_MONTH}|{_MONTH}[-/ ]+{_DAY})[-/, ]+(\d{{4}}|\d\d)" + _CLOCK
_SERIAL = r"[2-6]\d{4}(\.\d+)?"  # a spreadsheet's date, shown as a number
_SERIAL_OF_1970 = 25_569


def detect(sample: Sample) -> bool:
    if sample.holds_numbers:
        return False
    filled = cells.filled(sample.written)
    if filled.empty:
        return False
    if filled.str.fullmatch(f"({_YEAR_FIRST})|({_YEAR_LAST})|({_NAMED})", case=False).mean() >= READABLE:
        return True
    return "date" in sample.name.casefold() and bool(sample.written.str.fullmatch(f"({_SERIAL})?").all())


def read(table: Table, name: str, column: Column) -> Read:
    codes, distinct = pd.factorize(cells.text(table.frame[name]))
    year_last = np.asarray(distinct.str.fullmatch(_YEAR_LAST))
    clear = np.asarray(distinct.str.fullmatch(f"({_YEAR_FIRST})|({_NAMED})|(19|20)\\d{{6}}", case=False))
    serial = np.asarray(distinct.str.fullmatch(_SERIAL))
    day_first = _day_first(table.name, name, distinct[year_last], column.day_first)
    days = np.full(len(distinct), np.nan)
    days[clear] = _days(distinct[clear], False)
    days[year_last] = _days(distinct[year_last], bool(day_first))
    days[serial] = distinct[serial].astype(float) - _SERIAL_OF_1970
    unreadable = np.isnan(days) & ~np.asarray(distinct.str.lower().isin(cells.NOT_A_VALUE))
    return Read(column.replace(day_first=day_first), days[codes], table.frame[name][unreadable[codes]])


def fit(column: Column, days: np.ndarray, plain: bool) -> Fitted | Dropped:
    return measures.fit(column, _parts(days), np.isnan(days), plain)


def apply(column: Column, days: np.ndarray) -> Features:
    return measures.apply(column, _parts(days), np.isnan(days))


def describe(column: Column) -> list[str]:
    found = ["time" if part == "value" else part for part in column.scales]
    if column.day_first is not None:
        found.append("read day first" if column.day_first else "read month first")
    return found


def compare(place: str, column: Column, days: np.ndarray) -> list[str]:
    if outside := measures.count_outside(column, days):
        return [f"{place}: {counted(outside, 'value is', 'values are')} well outside the training range."]
    return []


def _parts(days: np.ndarray) -> measures.Parts:
    moments = pd.DatetimeIndex(pd.to_datetime(np.round(days * 86_400), unit="s"))
    calendar = {"month": moments.month, "day": moments.day, "weekday": moments.day_of_week, "hour": moments.hour}
    return {"value": days, **{name: part.to_numpy(np.float64) for name, part in calendar.items()}}


def _days(written: pd.Index, day_first: bool) -> np.ndarray:
    moments = pd.to_datetime(written, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    return ((moments.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(np.float64)


def _day_first(place: str, name: str, written: pd.Index, trained: bool | None) -> bool | None:
    if written.empty:
        return None
    first, second = written.str.extract(r"(\d+)\D+(\d+)").astype(int).to_numpy().T
    days_lead, months_lead = (first > 12).any(), (second > 12).any()
    if days_lead != months_lead:
        return bool(days_lead)
    if not days_lead:
        if trained is not None or (first == second).all():
            return trained
        if written.str.match(r"\d+\.").all():  # nobody puts the month first between dots
            return True
    raise InputError(
        f"{place}, column {name!r}: in dates such as {written[np.argmax(first != second)]!r} it is unclear whether "
        "the day or the month comes first. Write them as year-month-day."
    )


KIND = Kind(detect, read, fit, apply, describe, compare, higher="later dates")
