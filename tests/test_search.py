"""What the search tries, and what it makes of trials that go wrong."""

import logging
import time
from dataclasses import replace

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState

import automl
from automl.search import mirror, neighbours, space
from automl.search.defining import define, load_data
from automl.search.job import Job
from automl.search.planner import Planner
from automl.search.request import resolve
from automl.search.worker import work
from automl.spec.options import Options
from automl.store.catalogue import create_study
from automl.store.database import Database
from automl.store.leases import ORIGIN
from automl.store.timing import Timing
from tests.support import ROOT, customers, run, shown

TINY = {"depth": 1, "width": 8, "epochs": 4}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def defined(study, data=None, **options):
    request = resolve(study, Options(**options), data)
    return define(request, load_data(request))


@pytest.mark.parametrize(("study", "cells"), [("mnist_grid", 72), ("hasy_grid", 40), ("wine_grid", 64)])
def test_the_textbook_grids_have_their_cells_and_train_plainly(study, cells):
    images = np.random.default_rng(0).integers(256, size=(60, 28, 28), dtype=np.uint8), np.arange(60) % 3
    table = customers().assign(quality=lambda rows: rows.index % 7 + 3)
    definition = defined(study, table if study == "wine_grid" else images)
    recipes = {definition.recipe(cell) for cell in space.grid_cells(definition)}
    assert len(recipes) == cells
    assert {(r.schedule, r.learning_rate, r.embedding, r.shift, r.weight_decay) for r in recipes} == {
        ("constant", 1e-3, "none", 0, 0)
    }
    assert definition.data.shape.members == 1


def test_a_grid_visits_each_cell_once_and_a_diverged_cell_never_wins(tmp_path):
    grid = {"depth": 2, "width": [4, 8], "epochs": 3, "learning_rate": [0.01, 1e30]}
    options = {"sampler": "grid", "pruner": "none", "training": "plain", "tie": ["width"], "space": grid}
    found = automl.optimize(
        "digits", queue=[{"width": 8, "learning_rate": 0.01}], trials=99, workers=3, tensorboard="runs", **options
    )
    trials = found.study.trials
    assert (trials[0].params["width_0"], trials[0].params["learning_rate"]) == (8, 0.01)
    assert sorted((t.params["width_0"], t.params["learning_rate"], t.state) for t in trials) == [
        (4, 0.01, TrialState.COMPLETE),
        (4, 1e30, TrialState.PRUNED),
        (8, 0.01, TrialState.COMPLETE),
        (8, 1e30, TrialState.PRUNED),
    ]
    assert len(found.models) == 1
    assert list((tmp_path / "runs/digits/0-8relu-8relu").glob("events.out.*"))


@pytest.mark.parametrize("pruner", ["median", "hyperband", "halving", "none"])
def test_each_pruner_stops_poor_trials_and_spares_the_best(pruner):
    definition, history = defined("digits", pruner=pruner), []
    for number, quality in enumerate([0.8, 0.7, 0.75, 0.6, 0.65, 0.1, 0.2, 0.15, 0.05, 0.12, 0.99]):
        own = optuna.trial.create_trial(state=TrialState.RUNNING)
        own.number = number
        trial = mirror.pruning_trial(definition, own, lambda: history)
        pruned = any(trial.report(quality, step) or trial.should_prune() for step in range(10, 100, 10))
        history.append(done := trial.storage.get_trial(0))
        done.state, done.value = TrialState.PRUNED if pruned else TrialState.COMPLETE, quality
    assert any(trial.state == TrialState.PRUNED for trial in history) == (pruner != "none")
    assert history[-1].state == TrialState.COMPLETE


@pytest.mark.parametrize(("scores", "pruned"), [((0.7, 0.71), True), ((0.3, 0.65), False)])
def test_the_median_pruner_spares_a_slow_starter_that_is_on_course_to_win(scores, pruned):
    reports = {"intermediate_values": {10: 0.8, 20: 0.85}}
    history = [optuna.trial.create_trial(value=0.9, **reports) for _ in range(3)]
    own = optuna.trial.create_trial(
        state=TrialState.RUNNING, intermediate_values=dict(zip((10, 20), scores, strict=True))
    )
    own.number = 3
    assert mirror.pruning_trial(defined("digits"), own, lambda: history).should_prune() == pruned


def planner_after(values, seconds_left, **options):
    """A planner in a run of 100 s, and the recipes as trials that ended on these scores while still improving."""
    request = resolve("digits", Options(**options))
    data, trials = load_data(request), []
    job = Job(request.address, "s", Timing(), data.dataset, None, time.time() + 100, 100, 0)
    for number, value in enumerate(values):
        made = Planner(define(request, data), job).propose(trials)
        effort = dict.fromkeys(("best_epoch", "epochs_trained"), made.params["epochs"]) | {"seconds": 2}
        described = {"params": made.params, "distributions": made.distributions, "user_attrs": made.user_attrs | effort}
        trials.append(optuna.trial.create_trial(value=value, system_attrs={ORIGIN: made.origin}, **described))
        trials[-1].number = number
    return Planner(define(request, data), replace(job, deadline=time.time() + seconds_left)), trials


def test_sampled_trials_stay_within_reach_of_the_leader():
    leader = {"width_0": 100, "learning_rate": 0.01, "dropout": 0.0}
    sampled = {"width_0": 16, "width_1": 1000, "learning_rate": 0.012, "dropout": 0.5}
    moved = neighbours.within_reach(sampled, leader, defined("digits").space)
    assert moved == {"width_0": 50, "width_1": 200, "learning_rate": 0.012, "dropout": 0.5}


def test_leaders_that_a_short_timeout_cut_down_do_not_shorten_later_trials():
    planner, trials = planner_after([0.9, 0.99, 0.8, 0.7], 100)
    for trial in trials:
        trial.params["epochs"] = 1
    assert planner.propose(trials).params["epochs"] > 10


def test_the_second_half_trains_the_leader_longer_and_the_last_second_starts_nothing():
    planner, trials = planner_after([0.9, 0.99, 0.8, 0.7], 40)
    longer = planner.propose(trials)
    assert longer.origin == "longer 1"
    assert longer.params["epochs"] > trials[1].params["epochs"]
    assert longer.params | {"epochs": 0} == trials[1].params | {"epochs": 0}
    planner, trials = planner_after([0.9, 0.99, 0.8, 0.7], 0.9)
    assert planner.propose(trials) is None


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


def test_a_worker_whose_memory_has_grown_retires_between_trials():
    request = resolve("digits", Options(space=TINY))
    data = load_data(request)
    study = create_study(Database.open(request.address, create=True), "s", define(request, data), request.run)
    job = Job(request.address, "s", study.database.timing, data.dataset, 3, None, None, 0)
    assert not work(job, job.open_study(), lambda: False, max_growth=-1)
    assert [trial.state for trial in study.trials()] == [TrialState.COMPLETE]
    assert work(job, job.open_study(), lambda: False)
    assert len(study.trials()) == 3


def test_the_objective_works_in_a_stock_study():
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    study.optimize(automl.objective("digits", space={"depth": 1, "epochs": 5, "learning_rate": 0.01}), 3)
    assert study.best_value > 0.5
    assert list(study.best_trial.intermediate_values) == [20, 40, 60, 80, 100]


def test_suggesting_logs_nothing(caplog):
    optuna.logging.enable_propagation()
    with caplog.at_level(logging.INFO):
        mirror.scratch_study("minimize")
    assert not caplog.records


def test_the_custom_example_runs_and_resumes_only_with_its_file(tmp_path):
    run(tmp_path, "optimize", "--study", ROOT / "examples/residual.py", "--trials", 2)
    found = shown(tmp_path, "residual")
    assert found["test"]["metrics"]["accuracy"] > 0.85
    assert {"residual_blocks", "learning_rate"} <= set(found["best_trial"]["params"])
    assert "Pass its path" in run(tmp_path, "optimize", "--study", "residual", "--trials", 3, status=2).stderr
    assert automl.open_study("residual").predict(np.zeros((2, 8, 8))).shape == (2,)


CUSTOM = """import keras
OPTIONS = {{"target": "churn", "space": {{"epochs": 8}}}}
@keras.saving.register_keras_serializable()
class Mine(keras.layers.Layer):
    def call(self, x): return x
def build(trial, input_shape, outputs):
    return keras.Sequential([keras.Input(input_shape), {layers}])
"""


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ("keras.layers.Dense(oops)", r"line 7:\n    return keras.*\nNameError"),
        ("keras.layers.Dense(", r"line 7:(.|\n)*SyntaxError"),
        ("Mine(), keras.layers.Dense(outputs)", "'Mine', and could not be loaded"),
        ("keras.layers.Lambda(lambda x: x), keras.layers.Dense(outputs)", "'Lambda'"),
        ("keras.layers.Dense(outputs, activation=lambda x: x)", "could not be loaded"),
        ("keras.layers.Dense(7)", r"Dense\(2\)"),
    ],
)
def test_a_mistake_in_a_custom_study_is_shown_before_anything_is_stored(layers, message, tmp_path):
    (tmp_path / "mine.py").write_text(CUSTOM.format(layers=layers))
    with pytest.raises(automl.InputError, match=message):
        automl.optimize("mine.py", customers())
    assert not (tmp_path / "storage").exists()


def test_a_custom_table_model_may_end_in_softmax_and_suggest_our_parameters(tmp_path):
    (tmp_path / "mine.py").write_text(
        CUSTOM.format(
            layers="keras.layers.Dense(trial.suggest_categorical('batch_size', [20, 30]), 'relu'), "
            "keras.layers.Dense(outputs, 'softmax')"
        )
    )
    assert automl.optimize("mine.py", customers(), trials=1).summary()["test"]["metrics"]["accuracy"] > 0.75


def test_three_failures_in_a_row_stop_the_run_with_the_cause(tmp_path):
    failing = "keras.layers.Dense(outputs) if trial.number < 1 else 1 / 0"
    (tmp_path / "mine.py").write_text(CUSTOM.format(layers=failing))
    with pytest.raises(automl.AutoMLError, match=r"3 trials in a row failed(.|\n)*ZeroDivisionError"):
        automl.optimize("mine.py", customers(), trials=9, workers=1)
    found = automl.open_study("mine").summary()
    assert (found["trials"]["complete"], found["trials"]["failed"]) == (1, 3)
    assert found["test"], "what completed before the failures still gets its result"
