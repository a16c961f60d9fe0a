"""The metrics, their thresholds and their intervals."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from automl.scoring.evaluation import evaluate
from automl.scoring.scores import all_scores, best_threshold, score
from automl.spec.encoding import Target
from tests.support import target_of


@given(st.integers(0, 10**6), st.sampled_from([2, 4]))
def test_class_metrics_are_scikit_learns(seed, classes):
    random = np.random.default_rng(seed)
    answers, chances = np.arange(60) % classes, random.integers(1, 5, (60, classes)).astype(float)
    chances /= chances.sum(axis=1, keepdims=True)
    called, average = chances.argmax(axis=1), "binary" if classes == 2 else "macro"
    three = reference.precision_recall_fscore_support(answers, called, average=average, zero_division=0)
    expected = dict(zip(("precision", "recall", "f1"), three, strict=False)) | {
        "accuracy": reference.accuracy_score(answers, called),
        "balanced_accuracy": reference.balanced_accuracy_score(answers, called),
        "log_loss": reference.log_loss(answers, chances),
        "roc_auc": reference.roc_auc_score(answers, chances[:, 1] if classes == 2 else chances, multi_class="ovr"),
    }
    found = all_scores("f1", answers, chances, target_of(classes))
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_number_metrics_are_scikit_learns():
    answers, predictions = np.random.default_rng(0).normal(size=(2, 50))
    functions = {
        "rmse": reference.root_mean_squared_error,
        "mae": reference.mean_absolute_error,
        "r2": reference.r2_score,
    }
    expected = {name: function(answers, predictions) for name, function in functions.items()}
    found = all_scores("r2", answers, predictions, Target(name="y", task="regression"))
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_the_threshold_is_the_best_one_for_f1():
    random = np.random.default_rng(0)
    chance = random.beta(1, 8, 2000)
    arguments = ("f1", (random.random(2000) < chance).astype(int), np.stack([1 - chance, chance], 1), target_of(2))
    best = score(*arguments, best_threshold(*arguments))
    assert best >= max(score(*arguments, threshold) for threshold in np.linspace(0.01, 0.99, 99))


def test_by_absolute_error_a_model_that_always_says_the_median_does_not_beat_guessing():
    answers = np.where(np.arange(500) % 5, 0.0, 400.0)
    scores = evaluate("mae", answers, np.zeros(500), Target(name="y", task="regression", mean=80, median=0), None)
    assert scores.baseline == scores.metrics["mae"] == 80
    assert not scores.beats_guessing


@given(st.integers(0, 10**6), st.sampled_from([2, 4]))
def test_average_precision_and_the_brier_score_are_scikit_learns(seed, classes):
    random = np.random.default_rng(seed)
    answers, chances = np.arange(60) % classes, random.integers(1, 5, (60, classes)).astype(float)
    chances /= chances.sum(axis=1, keepdims=True)
    given_chances = chances[:, 1] if classes == 2 else chances
    found = all_scores("brier", answers, chances, target_of(classes))
    assert found["brier"] == pytest.approx(reference.brier_score_loss(answers, given_chances))
    assert found["average_precision"] == pytest.approx(reference.average_precision_score(answers, given_chances))


@given(st.integers(0, 10**6), st.sampled_from([0, 2, 3]))
def test_in_every_score_and_interval_a_weight_of_two_is_a_row_that_stands_twice(seed, classes):
    random = np.random.default_rng(seed)
    weights = random.integers(1, 4, 40)
    if classes:
        target = target_of(classes).replace(shares=(1 / classes,) * classes)
        answers, predictions = np.arange(40) % classes, random.dirichlet(np.ones(classes), 40)
    else:
        target, (answers, predictions) = Target(name="y", task="regression"), random.normal(size=(2, 40))
    rows, metric = np.repeat(np.arange(40), weights), "f1" if classes else "rmse"
    threshold = best_threshold(metric, answers, predictions, target, weights)
    assert threshold == best_threshold(metric, answers[rows], predictions[rows], target)
    weighed = evaluate(metric, answers, predictions, target, threshold, weights=weights.astype(float))
    repeated = evaluate(metric, answers[rows], predictions[rows], target, threshold, units=rows)
    assert weighed.metrics == pytest.approx(repeated.metrics)
    assert (weighed.baseline, *weighed.left_out) == pytest.approx((repeated.baseline, *repeated.left_out))
    assert weighed.confusion == repeated.confusion
