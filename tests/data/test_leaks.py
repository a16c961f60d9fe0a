"""Columns that give the answer away."""

import numpy as np
import pytest

from automl.errors import InputError
from tests.support import customers, prepared

FRAME = customers().drop(columns="spend")


def kinds(found):
    return {column.name: column.kind for column in found.definition.encoding.columns}


def test_a_sum_of_columns_is_refused_as_a_leak_unless_allowed():
    frame = FRAME.assign(extra=FRAME.index % 17, total=lambda rows: rows.months + rows.extra)
    with pytest.raises(InputError, match=r"--drop months --drop extra.*--allow"):
        prepared(frame, target="total")
    assert "extra" in kinds(prepared(frame, target="total", allow=["months", "extra"]))


@pytest.mark.parametrize("names", [{"Yes": "gone", "No": "here"}, {"Yes": 0, "No": 1}])
def test_a_renamed_target_is_refused(names):
    with pytest.raises(InputError, match="'status' is the target"):
        prepared(FRAME.assign(status=FRAME.churn.map(names)), target="churn")


def test_a_very_strong_column_gets_a_note():
    reason = np.where(FRAME.churn == "Yes", np.resize(["price", "moved", "other"], len(FRAME)), "none given")
    assert "'reason' alone" in prepared(FRAME.assign(reason=reason), target="churn").definition.notes[0]


def test_real_tables_are_understood(real_data):
    tables = real_data / "tables"
    with pytest.raises(InputError, match="'casual', 'registered'"):
        prepared(tables / "bike_hour.csv", target="cnt")
    assert "instant" in prepared(tables / "bike_hour.csv", target="cnt", drop=["casual"]).definition.dropped
    assert prepared(tables / "penguins.csv", target="species").definition.target.outputs == 3
    assert 0.24 < prepared(tables / "winequalityN.csv", target="quality", split="random").test.repeated.mean() < 0.32


@pytest.mark.parametrize(("share", "none"), [(1, None), (0.4, None), (1, "9999-12-31"), (1, "None")])
def test_a_column_that_only_one_class_fills_is_refused(share, none):
    filled = (FRAME.churn == "Yes") & (np.random.default_rng(0).random(len(FRAME)) < share)
    frame = FRAME.assign(ended=FRAME.joined.astype("str").where(filled, none))
    with pytest.raises(InputError, match=r"'ended' is blank or filled.*--allow ended"):
        prepared(frame, target="churn")
    assert "ended" in kinds(prepared(frame, target="churn", allow=["ended"]))


def test_blanks_that_tell_whether_an_amount_is_zero_are_refused_and_mere_hints_are_not():
    rows = customers().drop(columns="churn")
    with pytest.raises(InputError, match="blank or filled"):
        prepared(rows.assign(card=rows.fee.fillna(1).where(rows.spend > 0)), target="spend")
    is_blank = np.random.default_rng(0).random(len(FRAME)) < np.where(FRAME.churn == "Yes", 0.7, 0.2)
    assert "hint" in kinds(prepared(FRAME.assign(hint=FRAME.months.mask(is_blank)), target="churn"))
