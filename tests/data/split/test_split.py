"""Which rows train, validate and test."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from automl.data.split import draw
from automl.data.split.places import TRAIN_ONLY
from automl.data.split.structure import Structure
from automl.errors import InputError
from tests.contents import reviews
from tests.support import customers, defined, prepared

FRAME = customers().drop(columns="spend")


def test_a_class_of_one_is_trained_on_and_reported():
    found = prepared(FRAME.assign(churn=["Maybe", *FRAME.churn[1:]]), target="churn")
    assert list(found.dataset.folds[found.dataset.answers == 0]) == [TRAIN_ONLY]
    assert any("'Maybe'" in note for note in found.definition.notes)


@given(st.integers(0, 10**6), st.integers(12, 60))
def test_no_group_is_on_two_sides_of_a_split(seed, count):
    random = np.random.default_rng(seed)
    groups = pd.factorize(random.integers(count, size=300))[0]
    structure = Structure(random.integers(2, size=300), groups)
    for sides in (draw.hold_out(structure, 0.2), draw.assign_folds(structure, 5, 0.2)):
        assert pd.Series(sides).groupby(groups).nunique().max() == 1
        assert len(set(sides)) > 1


@given(st.integers(0, 10**6))
def test_with_time_validation_follows_training_and_the_test_follows_both(seed):
    times = np.random.default_rng(seed).integers(30, size=200).astype(float)
    structure = Structure(np.zeros(200, int), times=times)
    test = draw.hold_out(structure, 0.2)
    folds = draw.assign_folds(structure.rows(~test), 1, 0.2)
    assert times[~test][folds < 0].max() < times[~test][folds == 0].min() <= times[~test].max() < times[test].min()


def test_a_split_keeps_the_class_shares():
    strata = np.repeat([0, 1, 2], [700, 250, 50])
    assert list(np.bincount(strata[draw.hold_out(Structure(strata), 0.2)])) == [140, 50, 10]


def test_test_data_may_not_share_groups_or_come_earlier():
    with pytest.raises(InputError, match="shares the groups"):
        prepared(FRAME, FRAME[:50], target="churn", group="id")
    with pytest.raises(InputError, match="must be later"):
        prepared(FRAME, FRAME[:50], target="churn", time="joined")


def test_the_test_rows_leave_no_mark_on_the_encoding():
    is_test = FRAME.index.isin(prepared(FRAME, target="churn").split.test_rows)
    changed = FRAME.assign(fee=FRAME.fee.mask(is_test, 1e9), plan=FRAME.plan.mask(is_test, "other"))
    first, second = prepared(FRAME, target="churn"), prepared(changed, target="churn")
    assert first.definition.encoding == second.definition.encoding
    np.testing.assert_array_equal(first.dataset.inputs, second.dataset.inputs)


@pytest.mark.parametrize(("columns", "timeout", "folds"), [([], 30, 5), ([], 60, 10), (["review"], 60, 5)])
def test_time_to_spare_goes_into_more_folds_unless_there_is_text(columns, timeout, folds):
    table = reviews(4000).assign(size=np.random.default_rng(0).random(4000))[[*columns, "size", "mood"]]
    options = {"target": "mood", "text_encoder": "none", "split": "random", "timeout": timeout}
    assert defined("s", table, **options).data.split.folds == folds
