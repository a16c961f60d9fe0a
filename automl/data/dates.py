"""Read a column of dates, in the spellings that people use."""

import numpy as np
import pandas as pd

from automl.data.table import Table
from automl.data.values import NOT_A_VALUE, Parsed, filled_cells, text
from automl.errors import InputError

_SERIAL_OF_1970 = 25_569
_CLOCK = r"([ T,]+\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([AaPp][Mm])?\s*(Z|UTC|[+-]\d\d:?(\d\d)?)?)?"
_YEAR_FIRST = r"\d{4}([-/.]\d{1,2}[-/.]\d{1,2}|-\d\d)" + _CLOCK
_YEAR_LAST = r"\d{1,2}(/\d{1,2}/|-\d{1,2}-|\.\d\d\.)(\d{4}|\d\d)" + _CLOCK + r"|\d{1,2}\. ?\d{1,2}\. ?\d{4}" + _CLOCK
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?"
_DAY = r"\d{1,2}(st|nd|rd|th)?"
_NAMED = rf"([a-z]+day,? |[a-z]{{3}},? )?({_DAY}[-/ .]+{_MONTH}|{_MONTH}[-/ ]+{_DAY})[-/, ]+(\d{{4}}|\d\d)" + _CLOCK


def date_share(written: pd.Series) -> float:
    filled = filled_cells(written)
    spelled = filled.str.fullmatch(f"({_YEAR_FIRST})|({_YEAR_LAST})|({_NAMED})", case=False)
    return float(spelled.mean()) if len(filled) else 0.0


def read_dates(table: Table, name: str, trained_day_first: bool | None = None) -> Parsed:
    codes, distinct = pd.factorize(text(table.frame[name]))
    year_last = np.asarray(distinct.str.fullmatch(_YEAR_LAST))
    clear = np.asarray(distinct.str.fullmatch(f"({_YEAR_FIRST})|({_NAMED})|(19|20)\\d{{6}}", case=False))
    day_first = _day_first(table.name, name, distinct[year_last], trained_day_first)
    values = np.full(len(distinct), np.nan)
    values[clear] = _days(distinct[clear], False)
    values[year_last] = _days(distinct[year_last], bool(day_first))
    serial = np.asarray(distinct.str.fullmatch(r"[2-6]\d{4}(\.\d+)?"))  # a spreadsheet's date, shown as a number
    values[serial] = distinct[serial].astype(float) - _SERIAL_OF_1970
    unreadable = np.isnan(values) & ~np.asarray(distinct.str.lower().isin(NOT_A_VALUE))
    return Parsed(values[codes], unreadable[codes], day_first=day_first)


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
