"""Dates that stand for none, times of day, durations and lists."""

import datetime

import numpy as np
import pandas as pd
import pytest

from automl.data.columns.survey import Survey
from automl.data.read.table import table_of
from tests.support import customers, prepared, read_inputs

FRAME = customers().drop(columns=["spend", "id"])


def found(cells, name="x"):
    read = Survey(table_of(pd.DataFrame({name: cells}))).as_found(name)
    return read.column.kind, list(read.values), len(read.unreadable)


@pytest.mark.parametrize(
    ("cells", "hours"),
    [
        (["17:22:30+01", "8:30", "00:00", "n/a"], [17.375, 8.5, 0, np.nan]),
        (["5:30 PM", "12:15 am", "12:00 p.m.", "9am"], [17.5, 0.25, 12, 9]),
        ([datetime.time(6, 45), datetime.time(23), None], [6.75, 23, np.nan]),
    ],
)
def test_a_time_of_day_counts_as_hours(cells, hours):
    assert found(cells) == ("time of day", pytest.approx(hours, nan_ok=True), 0)


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["0 days 00:40:10", "2 days 01:00:00.500000", "-1 days +23:00:00"], [2410, 176_400.5, -3600]),
        (pd.to_timedelta([90, 86_400, None], "s"), [90, 86_400, np.nan]),
        (pd.to_timedelta([1, 3], "D"), [86_400, 259_200]),
        ([datetime.timedelta(days=1, seconds=5), datetime.timedelta(minutes=3)], [86_405, 180]),
        (["1h 30m", "45 min", "2 hours, 5 minutes and 1 sec", "1.5h"], [5400, 2700, 7501, 5400]),
        (["4.02:59:11", "1 year 6 months"], [356_351, 1.5 * 365.25 * 86_400]),
        (["PT1H30M", "P1DT2H", "PT45S"], [5400, 93_600, 45]),
        (["59:30", "1:02:10", "26:00:00"], [3570, 3730, 93_600]),
    ],
)
def test_a_duration_counts_as_seconds(cells, seconds):
    assert found(cells) == ("duration", pytest.approx(seconds, nan_ok=True), 0)


def test_a_name_tells_a_duration_from_a_time_and_sizes_are_neither():
    assert found(["5:30", "1:02:10"], "lap time")[:2] == ("duration", [330, 3730])
    assert found(["3D", "2D", "4S", "3D"] * 5)[0] == "category"


@pytest.mark.parametrize("none", ["9999-12-31", "0001-01-01", "0000-00-00", "31.12.9999", "1900-01-01", "2099-12-31"])
def test_a_date_that_stands_for_none_is_a_blank(none):
    dates, is_none = FRAME.joined.dt.strftime("%Y-%m-%d"), FRAME.index % 5 == 0
    marked, blank = (prepared(FRAME.assign(joined=dates.mask(is_none, mark)), target="churn") for mark in (none, ""))
    np.testing.assert_array_equal(marked.dataset.inputs, blank.dataset.inputs)
    assert marked.definition.notes == ()
    rows = FRAME[:2].assign(joined=[none, ""])
    np.testing.assert_array_equal(
        *(read_inputs(rows.assign(joined=mark), marked.definition.encoding).encoded for mark in (none, ""))
    )


def test_dates_of_other_centuries_are_read():
    dates = ["1492-10-12", "1970-01-02", "2500-06-01"]
    assert found(dates)[1] == list(np.array(dates, "datetime64[D]").astype(int))


def test_a_categorical_of_postcodes_stays_a_category():
    encoding = prepared(FRAME.assign(area=pd.Categorical(10_000 + FRAME.months)), target="churn").definition.encoding
    assert encoding.columns[-1].kind == "category"
    assert not read_inputs(FRAME.assign(area=10_000 + FRAME.months[0])[:1], encoding).notes


@pytest.mark.parametrize("spell", [list, tuple, set, np.array, str, lambda tags: str(tags[::-1]).replace("'", '"')])
def test_lists_count_as_sets_of_tags(spell):
    lists = [[tag for tag, every in (("red", 2), ("on sale, today", 3)) if row % every == 0] for row in FRAME.index]
    lists[1] = ["a rare name"]
    encoding = prepared(
        FRAME[["months", "churn"]].assign(tags=list(map(spell, lists))), target="churn"
    ).definition.encoding
    assert (encoding.columns[1].kind, encoding.columns[1].words) == ("tags", ("red", "on sale, today"))
    new = pd.DataFrame({"months": 1, "tags": [spell(["new", "on sale, today"]), spell(["Red"])]})
    assert read_inputs(new, encoding).encoded[:, 3:5].tolist() == [[0, 1], [1, 0]]
