"""Intervals and verdicts."""

import numpy as np
import pytest

from automl.scoring.evaluation import evaluate
from automl.scoring.intervals import estimate, is_clearly_better
from automl.spec.encoding import Target
from tests.support import target_of

NUMBER = Target(name="y", task="regression")
TWO = target_of(2).replace(shares=(0.8, 0.2))


def chances(positive):
    return np.stack([1 - positive, positive], axis=1)


@pytest.mark.parametrize("groups", [3, 5, 40])
def test_an_interval_over_few_or_many_groups_holds_the_true_score(groups):
    random, units, held = np.random.default_rng(0), np.repeat(np.arange(groups), 10), 0
    for _ in range(200):
        errors = random.normal(size=groups)[units] + random.normal(size=len(units))
        low, high = evaluate("rmse", np.zeros(len(units)), errors, NUMBER, None, units).interval
        held += low <= 2**0.5 <= high
    assert 178 <= held <= 199


def test_groups_that_are_all_right_leave_doubt_and_one_group_has_no_interval():
    answers, units = np.arange(100) % 2, np.arange(100) // 50
    for metric in ("accuracy", "roc_auc", "f1"):
        assert evaluate(metric, answers, chances(answers * 0.8 + 0.1), TWO, None, units).interval[0] < 0.5
    alone = evaluate("accuracy", answers, chances(answers * 0.8 + 0.1), TWO, None, 0 * units)
    assert (alone.metrics["accuracy"], alone.interval, alone.beats_guessing) == (1, None, False)


def test_no_auc_is_stated_from_one_positive_row():
    answers = (np.arange(100) == 0).astype(int)
    found = evaluate("roc_auc", answers, chances(answers * 0.8 + 0.1), TWO, None)
    assert ("roc_auc" in found.metrics, "log_loss" in found.metrics, found.interval) == (False, True, None)


def test_the_baseline_of_f1_always_says_yes():
    answers = (np.arange(100) < 20).astype(int)
    found = evaluate("f1", answers, chances(np.full(100, 0.6)), TWO, 0.5)
    assert (found.baseline, found.beats_guessing) == (pytest.approx(1 / 3), False)
    assert evaluate("recall", answers, chances(answers * 0.8 + 0.1), TWO, 0.5).beats_guessing


def test_a_paired_test_finds_a_small_lead_and_rarely_one_that_is_not_there():
    random, wins = np.random.default_rng(0), np.zeros(2)
    for _ in range(100):
        answers = random.normal(size=400)
        first, twin, worse = (estimate("rmse", answers, random.normal(0, s, 400), NUMBER) for s in (0.1, 0.1, 0.5))
        wins += is_clearly_better("rmse", first, twin), is_clearly_better("rmse", first, worse)
    assert wins[0] <= 6 < 90 < wins[1]
