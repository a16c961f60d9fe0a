"""A metric, a sampler and a pruner of the user's own, and out-of-fold predictions."""

import numpy as np
import optuna
import pytest
from sklearn import metrics

import automl
from tests.support import customers, defined, run, shown

SMALL = {"target": "churn", "folds": 2, "split": "random", "drop": ["spend"]}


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
