"""Choosing the final model."""

import numpy as np
import pytest

from automl.final.blend import Judge, choose_blend
from automl.spec.encoding import Target
from tests.support import target_of


def test_the_blend_joins_trials_calibrates_them_and_keeps_to_a_size():
    random = np.random.default_rng(0)
    truth = random.normal(size=(3000, 2)) * [0, 2]
    answers = (random.random(3000) < 1 / (1 + np.exp(-truth[:, 1]))).astype(int)
    outputs = {trial: 3 * (truth + random.normal(size=(3000, 2)) * 0.5) for trial in range(3)}
    arguments = (outputs, Judge(answers, target_of(2), "log_loss"))
    blend = choose_blend(*arguments)
    assert len(blend.members) == 3
    assert sum(member.weight for member in blend.members) == pytest.approx(1 / 3, abs=0.05)
    assert len(choose_blend(*arguments, fits=lambda trials: len(trials) <= 2).members) == 2


@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_numbers_are_weighed_by_their_precision_and_a_useless_trial_is_left_out(metric):
    random, target = np.random.default_rng(0), Target(name="y", task="regression", mean=50, spread=10)
    truth = random.normal(size=(5000, 1))
    outputs = {trial: truth + spread * random.normal(size=(5000, 1)) for trial, spread in enumerate((1, 2, 30))}
    blend = choose_blend(outputs, Judge(50 + 10 * truth[:, 0], target, metric))
    assert (blend.trials, sum(blend.weights)) == ((0, 1), pytest.approx(1))
    assert blend.weights == pytest.approx((0.8, 0.2), abs=0.02)


@pytest.mark.parametrize("scale", [-1.0, 0.0, 1e3])
def test_trials_that_are_alike_and_all_wrong_blank_or_sure_still_give_a_model(scale):
    answers = np.arange(60) % 3
    blend = choose_blend(
        dict.fromkeys(range(3), np.float32(scale * np.eye(3)[answers])), Judge(answers, target_of(3), "f1")
    )
    assert min(blend.weights) > 0
    assert np.isfinite(blend.validation["log_loss"])


def test_a_large_member_that_adds_nothing_measurable_is_left_out_and_one_that_adds_stays():
    random, target = np.random.default_rng(0), Target(name="y", task="regression")
    truth, shared, other = random.normal(size=(3, 500, 1))
    outputs = {0: truth + shared, 1: truth + shared + random.normal(0, 0.01, (500, 1)), 2: truth + other}
    assert choose_blend(outputs, Judge(truth[:, 0], target, "rmse")).trials == (0, 1, 2)
    assert choose_blend(outputs, Judge(truth[:, 0], target, "rmse"), sizes={0: 10**6, 1: 100, 2: 10**5}).trials == (
        1,
        2,
    )
