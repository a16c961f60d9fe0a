"""A metric, a sampler and a pruner of the user's own, and out-of-fold predictions."""

import functools
from typing import TYPE_CHECKING

import numpy as np
import optuna
import pytest
from sklearn import metrics

import automl
from automl.scoring.evaluation import evaluate
from automl.spec.own import OwnMetric
from tests.support import customers, defined, run, shown, target_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

SMALL = {"target": "churn", "folds": 2, "split": "random", "drop": ["spend"]}


def annotated_loss(actual: ArrayLike, probability: ArrayLike):
    return np.mean(probability)


def test_a_study_runs_on_all_three_and_needs_them_again_only_to_train():
    class Lowest(optuna.samplers.RandomSampler):
        def sample_independent(self, study, trial, name, distribution):
            return (
                distribution.low if name == "width_0" else super().sample_independent(study, trial, name, distribution)
            )

    class Always(optuna.pruners.BasePruner):
        def prune(self, study, trial):
            return True

    def profit(actual, called):
        return float(np.mean(np.where(called == "Yes", np.where(actual == "Yes", 40, -10), 0)))

    rows = customers(300).set_index("id")
    space = {"epochs": 10, "depth": 1, "width": {"low": 7, "high": 64}}
    own = {"metric": profit, "sampler": Lowest(), "pruner": Always()}
    study = automl.optimize("own", rows, trials=14, space=space, **own, **SMALL)
    sampled = study.trials().query("origin == 'sampled'")
    assert (set(sampled.state), set(sampled.width_0)) == ({"pruned"}, {7})

    found, folds = shown(".", "own"), study.out_of_fold()
    assert (found["metric"], found["direction"]) == ("own_profit", "maximize")
    assert found["test"]["interval"][0] < found["test"]["metrics"]["own_profit"] > found["test"]["baseline"]
    assert (len(folds), set(folds.fold)) == (240, {0, 1})
    assert profit(rows.churn[folds.index], folds.prediction) == pytest.approx(
        found["model"]["validation"]["own_profit"]
    )

    run(".", "report", "--study", "own")
    assert automl.load(study.export("model")).metric == "log_loss"
    with pytest.raises(automl.InputError, match="Give it as metric="):
        automl.optimize("own", rows, trials=15)
    changed = own | {"metric": functools.wraps(profit)(lambda actual, called: 2 * profit(actual, called))}
    with pytest.raises(automl.InputError, match="The metric has changed"):
        automl.optimize("own", rows, trials=15, **changed)
    with pytest.raises(automl.InputError, match="never stored"):
        automl.submit("queued", rows, metric=profit, **SMALL)


@pytest.mark.parametrize(
    ("metric", "target", "maximize"),
    [
        (metrics.matthews_corrcoef, "churn", True),
        (metrics.roc_auc_score, "churn", True),
        (lambda actual, probability: np.abs((actual == "Yes") - probability).mean(), "churn", False),
        (metrics.median_absolute_error, "spend", False),
    ],
)
def test_a_metrics_direction_and_what_it_takes_are_found(metric, target, maximize):
    assert defined("s", customers(), target=target, metric=metric).metric.maximize is maximize


@pytest.mark.parametrize(
    ("options", "finding"),
    [
        ({"metric": lambda actual, called: 1}, "1.0 for perfect predictions"),
        ({"metric": lambda actual: 1}, "failed with TypeError"),
        ({"sampler": optuna.samplers.TPESampler}, "BaseSampler"),
    ],
)
def test_a_mistake_in_one_is_shown_before_anything_is_stored(options, finding, tmp_path):
    with pytest.raises(automl.InputError, match=finding):
        automl.optimize("s", customers(), target="churn", **options)
    assert not (tmp_path / "storage").exists()


def test_a_metric_may_be_annotated_with_names_that_only_a_type_checker_imports():
    metric = OwnMetric.of("own", False, annotated_loss)
    chances, answers = np.array([[0.2, 0.8], [0.6, 0.4]]), np.array([1, 0])
    target = target_of(2).replace(shares=(0.5, 0.5))
    assert evaluate(metric, answers, chances, target, None).metrics["own"] == pytest.approx(0.6)


def test_a_metric_that_fails_on_some_rows_is_undefined_there():
    metric, chances = OwnMetric.of("own", False, metrics.log_loss), np.random.default_rng(0).dirichlet([1] * 3, 40)
    answers, target = np.array([0, 2, *[1] * 38]), target_of(3).replace(shares=(0.1, 0.8, 0.1))
    assert evaluate(metric, answers, chances, target, None).metrics["own"] == metrics.log_loss(answers, chances)
    assert "own" not in evaluate(metric, answers[2:], chances[2:], target, None).metrics
