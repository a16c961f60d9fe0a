"""Kinds, leaks, splits and encodings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from automl.data import split
from automl.errors import InputError
from automl.predictor.inputs import read_inputs
from tests.support import customers, prepared

FRAME = customers().drop(columns="spend")
ENCODING = prepared(FRAME, target="churn").definition.encoding


def kinds(found):
    return {column.name: column.kind for column in found.definition.encoding.columns}


def test_each_column_gets_its_kind():
    titles = np.resize(["Mr", "Mrs", "Dr"], len(FRAME))
    more = {"row": range(len(FRAME)), "same": 1, "hour": FRAME.months % 4, "zip": "0" + (FRAME.months % 9).astype(str)}
    found = prepared(FRAME.assign(name=titles + " " + FRAME.id, **more), target="churn")
    expected = {"plan": "category", "months": "number", "fee": "number", "joined": "date", "name": "text"}
    assert kinds(found) == expected | {"hour": "number", "zip": "category"}
    assert set(found.definition.dropped) == {"id", "row", "same"}
    columns = {column.name: column for column in found.definition.encoding.columns}
    assert columns["hour"].whole_numbers == {"value": (0, 1, 2, 3)}
    assert {"mr", "mrs", "dr"} <= set(columns["name"].words)


def test_flags_override_kinds_and_task():
    found = prepared(FRAME.assign(stars=FRAME.months % 5), target="stars", task="regression", categorical=["MONTHS"])
    assert (kinds(found)["months"], found.definition.target.task) == ("category", "regression")
    with pytest.raises(InputError, match="not numbers"):
        prepared(FRAME, target="churn", numeric=["plan"])
    with pytest.raises(InputError, match="Did you mean 'churn'"):
        prepared(FRAME, target="churned")


def test_a_class_of_one_is_trained_on_and_reported():
    found = prepared(FRAME.assign(churn=["Maybe", *FRAME.churn[1:]]), target="churn")
    assert list(found.dataset.folds[found.dataset.answers == 0]) == [split.TRAIN_ONLY]
    assert any("'Maybe'" in note for note in found.definition.notes)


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
    reason = np.where(FRAME.churn == "Yes", np.resize(["price", "moved", "other"], len(FRAME)), "")
    assert "'reason' alone" in prepared(FRAME.assign(reason=reason), target="churn").definition.notes[0]


def test_rows_in_date_order_point_to_time():
    assert "--time 'joined'" in prepared(FRAME.sort_values("joined"), target="churn").definition.notes[0]
    assert not prepared(FRAME, target="churn").definition.notes


def test_real_tables_are_understood(real_data):
    tables = real_data / "tables"
    with pytest.raises(InputError, match="'casual', 'registered'"):
        prepared(tables / "bike_hour.csv", target="cnt")
    assert "instant" in prepared(tables / "bike_hour.csv", target="cnt", drop=["casual"]).definition.dropped
    assert prepared(tables / "penguins.csv", target="species").definition.target.outputs == 3
    assert 0.24 < prepared(tables / "winequalityN.csv", target="quality").test.repeated.mean() < 0.32


@given(st.integers(0, 10**6), st.integers(12, 60))
def test_no_group_is_on_two_sides_of_a_split(seed, count):
    random = np.random.default_rng(seed)
    groups = random.integers(count, size=300)
    structure = split.Structure(random.integers(2, size=300), groups)
    for sides in (split.hold_out(structure, 0.2, 0), split.assign_folds(structure, 5, 0.2, 0)):
        assert pd.Series(sides).groupby(groups).nunique().max() == 1
        assert len(set(sides)) > 1


@given(st.integers(0, 10**6))
def test_with_time_validation_follows_training_and_the_test_follows_both(seed):
    times = np.random.default_rng(seed).integers(30, size=200).astype(float)
    structure = split.Structure(np.zeros(200, int), times=times)
    test = split.hold_out(structure, 0.2, 0)
    folds = split.assign_folds(structure.rows(~test), 1, 0.2, 0)
    assert times[~test][folds < 0].max() < times[~test][folds == 0].min() <= times[~test].max() < times[test].min()


def test_a_split_keeps_the_class_shares():
    strata = np.repeat([0, 1, 2], [700, 250, 50])
    assert list(np.bincount(strata[split.hold_out(split.Structure(strata), 0.2, 0)])) == [140, 50, 10]


def test_test_data_may_not_share_groups_or_come_earlier():
    with pytest.raises(InputError, match="shares the groups"):
        prepared(FRAME, FRAME[:50], target="churn", group="id")
    with pytest.raises(InputError, match="must be later"):
        prepared(FRAME, FRAME[:50], target="churn", time="joined")


def test_the_test_rows_leave_no_mark_on_the_encoding():
    is_test = split.hold_out(split.Structure(split.strata_of(FRAME.churn.to_numpy())), 0.2, 0)
    changed = FRAME.assign(fee=FRAME.fee.mask(is_test, 1e9), plan=FRAME.plan.mask(is_test, "other"))
    first, second = prepared(FRAME, target="churn"), prepared(changed, target="churn")
    assert first.definition.encoding == second.definition.encoding
    np.testing.assert_array_equal(first.dataset.inputs, second.dataset.inputs)


@given(st.permutations(list(FRAME.columns)), st.integers(0, len(FRAME) - 1))
def test_a_row_encodes_the_same_alone_and_in_any_column_order(order, row):
    alone = read_inputs(FRAME[order].iloc[[row]].assign(extra=1), ENCODING).encoded
    np.testing.assert_array_equal(alone[0], read_inputs(FRAME, ENCODING).encoded[row])


@given(st.lists(st.floats(), min_size=1, max_size=20))
def test_any_number_encodes_to_a_bounded_one(fees):
    rows = FRAME[: 2 * len(fees)].assign(fee=fees + [1.0] * len(fees))
    assert np.abs(read_inputs(rows, ENCODING).encoded).max() <= 64


def test_letter_case_counts_only_where_training_had_both():
    upper = read_inputs(FRAME.assign(plan=FRAME.plan.str.upper()), ENCODING)
    np.testing.assert_array_equal(upper.encoded, read_inputs(FRAME, ENCODING).encoded)
    both = prepared(FRAME.assign(plan=FRAME.plan.replace("café", "PRO")), target="churn").definition.encoding
    codes = read_inputs(FRAME.iloc[[0, 0]].assign(plan=["pro", "PRO"]), both).encoded
    assert (codes[0] != codes[1]).sum() == 1


def test_a_slip_of_spelling_in_training_is_the_usual_value():
    slipped = FRAME.assign(plan=[FRAME.plan[0].upper(), FRAME.plan[1] + ".", *FRAME.plan[2:]])
    np.testing.assert_array_equal(*(prepared(rows, target="churn").dataset.inputs for rows in (slipped, FRAME)))


def test_next_months_file_is_checked():
    for rows, cause in [
        (FRAME.drop(columns="fee"), "no column 'fee'"),
        (FRAME.assign(plan="gold"), "unknown to the model"),
        (FRAME.assign(fee="high"), "not numbers"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_inputs(rows, ENCODING)
    notes = read_inputs(FRAME.assign(plan=["gold"] * 3 + list(FRAME.plan[3:]), fee=FRAME.fee * 100), ENCODING).notes
    assert "3 values are unknown" in notes[0]
    assert "outside the training range" in notes[1]


def test_a_spelling_slip_counts_as_the_usual_value_and_is_shown():
    clean = customers()
    slipped = clean.assign(plan=clean.plan.mask(clean.index == clean.plan.eq("pro").idxmax(), "PRO"))
    found, expected = (prepared(rows, customers(50, seed=1), target="churn") for rows in (slipped, clean))
    np.testing.assert_array_equal(found.dataset.inputs, expected.dataset.inputs)
    assert any("read 'PRO' as the usual spelling" in note for note in found.definition.notes)
