"""A study from its request to its score."""

import time
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.distributions import IntDistribution

import automl
from automl.data.published import sources
from automl.data.read.cache import cached
from automl.data.read.raw import read_raw
from automl.data.split.places import Split
from automl.scoring.evaluation import evaluate
from automl.study.running import run as run_module
from tests.support import customers, has_checkpoint, opened, run, shown

TINY = {"depth": 1, "width": 8, "epochs": 4}


def test_changing_the_test_rows_changes_no_trial_and_no_prediction():
    train, test = customers(300), customers(80, seed=1)
    spoiled = test.assign(churn=test.churn[::-1].to_numpy(), months=test.months * 9)
    options = {"data": train, "target": "churn", "metric": "f1", "trials": 9, "workers": 1, "folds": 2, "space": TINY}
    first, second = (automl.optimize(name, test_data=rows, **options) for name, rows in (("a", test), ("b", spoiled)))
    assert first.trials().drop(columns="seconds").equals(second.trials().drop(columns="seconds"))
    np.testing.assert_array_equal(first.predict_proba(test), second.predict_proba(test))
    assert first.predictor.threshold == second.predictor.threshold is not None
    assert first.summary()["test"]["metrics"]["f1"] > second.summary()["test"]["metrics"]["f1"]


def test_random_labels_score_at_chance_and_a_queued_trial_runs():
    rows = customers(1500).assign(churn=np.random.default_rng(5).choice(["a", "b"], 1500))
    options = {"data": rows, "target": "churn", "metric": "accuracy", "folds": 2, "space": {"depth": 1, "epochs": 4}}
    found = automl.optimize("noise", trials=4, **options)
    low, high = found.summary()["test"]["interval"]
    assert low < 0.5 < high
    assert any("not clearly better than guessing" in note for note in found.summary()["notes"])
    found.study.enqueue_trial({"width_0": 17})
    assert automl.optimize("noise", trials=5, **options).study.trials[4].params["width_0"] == 17
    with pytest.raises(automl.InputError, match=r"other values in the column 'fee'.*--name"):
        automl.optimize("noise", trials=6, **options | {"data": rows.assign(fee=rows.fee + 1)})


def test_the_objective_works_in_a_stock_study():
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    study.optimize(automl.objective("digits", space={"depth": 1, "epochs": 5, "learning_rate": 0.01}), 3)
    assert study.best_value > 0.5
    assert list(study.best_trial.intermediate_values) == [20, 40, 60, 80, 100]


def test_a_timeout_ends_a_trial_that_cannot_finish_and_keeps_its_checkpoint(tmp_path):
    customers(300).to_csv("t.csv", index=False)
    Path("s.toml").write_text(
        'data = "t.csv"\ntarget = "churn"\npatience = 0\nfolds = 1\nqueue = [{epochs = 2}, {epochs = 100000}]\n'
        "[space]\nepochs = [2, 100000]\ndepth = 1\nwidth = 4"
    )
    run(tmp_path, "optimize", "--study", "s.toml", "--trials", 1)
    run(tmp_path, "optimize", "--study", "s.toml", "--timeout", 20, "--workers", 1)
    found = shown(tmp_path, "s")
    assert (found["trials"]["complete"], found["trials"]["waiting"], found["trials"]["running"]) == (1, 1, 0)
    assert found["test"]["rows"] == 60
    assert has_checkpoint("s", f"sqlite:///{tmp_path}/storage/automl.db")


def test_a_group_reaches_the_split_and_the_interval(tmp_path):
    """Each shop has an error of its own, which no model can learn for a new shop."""
    random = np.random.default_rng(0)
    shops, size = np.repeat(np.arange(60), 20), random.normal(size=1200)
    sales = size + 3 * random.normal(size=60)[shops] + random.normal(0, 0.1, 1200)
    pd.DataFrame({"shop": shops, "size": size, "sales": sales}).to_csv("t.csv", index=False)
    words = ("--data", "t.csv", "--target", "sales", "--trials", 1)
    assert "by the group 'shop'" in run(tmp_path, "optimize", "--study", "s", "--group", "shop", *words).stderr
    with opened("s", f"sqlite:///{tmp_path}/storage/automl.db") as study:
        split = Split.from_bytes(study.artifact("split"))
    assert pd.Series(split.places).groupby(shops).nunique().max() == 1

    predictor, rows = automl.open_study("s").predictor, split.test_rows
    predictions = predictor.predict(pd.DataFrame({"size": size[rows]}))
    by_row = evaluate("rmse", sales[rows], predictions, predictor.target, None).interval
    stated = shown(tmp_path, "s")["test"]["interval"]
    assert np.ptp(stated) > 2.5 * np.ptp(by_row)
    assert automl.load(automl.open_study("s").export("model")).evaluate(pd.read_csv("t.csv").iloc[rows]).interval == (
        pytest.approx(stated, rel=1e-4)
    )


def test_trials_that_come_through_optuna_neither_stop_a_run_nor_pass_unnoticed():
    options = {"data": customers(200), "target": "churn", "folds": 2, "space": {"depth": 1, "epochs": 3}}
    study = automl.optimize("s", trials=1, **options).study
    study.ask()
    study.add_trial(optuna.trial.create_trial(value=0.0, params={"x": 1}, distributions={"x": IntDistribution(0, 5)}))
    for params in ({"widht_0": 20}, {"width_0": "wide"}, {"width": 33}):
        study.enqueue_trial(params)
    with pytest.raises(automl.InputError, match=r"Did you mean 'width'.*whole number"):
        automl.optimize("s", trials=12, **options)
    found = automl.optimize("s", trials=12, **options)
    assert found.study.trials[5].params["width_0"] == 33
    assert (found.summary()["trials"]["failed"], found.summary()["trials"]["running"]) == (2, 1)
    assert found.summary()["best_trial"]["value"] > 0
    found.report("report.html", options["data"])


def test_filling_the_cache_does_not_count_toward_the_timeout(monkeypatch):
    def slow(local, reading):
        cached("slow", 0, lambda folder: time.sleep(1))
        return read_raw(customers())

    monkeypatch.setitem(sources.SOURCES, "penguins", slow)
    monkeypatch.setattr(run_module, "_spend", lambda *arguments: starts.append(arguments[3].started))
    starts, before = [], time.time()
    automl.optimize("s", source="penguins", target="churn")
    assert starts[0] >= before + 1


def test_a_timeout_that_is_too_short_to_start_says_so(tmp_path):
    assert "Give more" in run(tmp_path, "optimize", "--study", "digits", "--timeout", 0.5, status=1).stderr
