"""Kinds of column, and their encodings."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from automl.errors import InputError
from tests.support import customers, prepared, read_inputs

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
    assert any("('PRO') as the usual spelling" in note for note in found.notes)


@pytest.mark.parametrize("cells", [[1.7976931348623157e308, -1e308, 3.0, 4.0], [0.0, 1e-320, 5e-324, 0.0]])
@pytest.mark.parametrize("training", ["tuned", "plain"])
def test_numbers_at_the_ends_of_floating_point_are_encoded_and_as_a_target_refused(cells, training):
    rows = FRAME.assign(x=np.resize(cells, len(FRAME)))
    found = prepared(rows, target="churn", training=training)
    assert np.isfinite(found.dataset.inputs).all()
    assert "Infinity" not in found.definition.model_dump_json()
    with pytest.raises(InputError, match="too extreme"):
        prepared(rows, target="x", task="regression", training=training)
