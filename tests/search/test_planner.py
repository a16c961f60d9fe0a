"""What the search tries."""

import logging
import time
from dataclasses import replace

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState

import automl
from automl.search import defaults, mirror, neighbours, space
from automl.search.job import Job
from automl.search.planner import Planner
from automl.store.records import Effort, Origin, Source
from automl.store.timing import Timing
from automl.study.defining import define
from automl.study.loading import load_data
from automl.study.options import Options
from automl.study.request import resolve
from tests.contents import reviews
from tests.support import customers, defined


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


def planner_after(values, seconds_left, **options):
    """A planner in a run of 100 s, and the recipes as trials that ended on these scores while still improving."""
    request = resolve("digits", Options(**options))
    data, trials = load_data(request), []
    job = Job(request.address, "s", Timing(), data.dataset, None, time.time() + 100, 100, 0)
    for number, value in enumerate(values):
        made = Planner(define(request, data), job).propose(trials)
        record = replace(made.record, effort=Effort(2, made.params["epochs"], made.params["epochs"]))
        described = {"params": made.params, "distributions": made.distributions, "user_attrs": record.user_attrs()}
        trials.append(optuna.trial.create_trial(value=value, system_attrs=record.system_attrs(), **described))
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
    assert longer.record.origin == Origin(Source.LONGER, 1)
    assert longer.params["epochs"] > trials[1].params["epochs"]
    assert longer.params | {"epochs": 0} == trials[1].params | {"epochs": 0}
    planner, trials = planner_after([0.9, 0.99, 0.8, 0.7], 0.9)
    assert planner.propose(trials) is None


def test_suggesting_logs_nothing(caplog):
    optuna.logging.enable_propagation()
    with caplog.at_level(logging.INFO):
        mirror.scratch_study("minimize")
    assert not caplog.records


@pytest.mark.parametrize("columns", [["review"], ["review", "size", "weight"]])
def test_a_study_of_text_keeps_to_a_space_or_a_grid_that_asks_for_hidden_layers(columns):
    table = reviews().assign(size=range(200, 0, -1), weight=lambda rows: rows["size"] ** 0.5)[[*columns, "mood"]]
    options = {"target": "mood", "text_encoder": "none"}
    deep = defined("s", table, space={"depth": [1, 2]}, **options)
    assert all(space.fitted(deep, recipe)["width_0"] > 16 for recipe in defaults.recipes(deep.data, deep.model))
    grid = defined("s", table, sampler="grid", space={"width": [8, 16]}, tie=["width"], **options)
    assert [cell["width_0"] for cell in space.grid_cells(grid)] == [8, 16]


def table_planner(learned=(), **options):
    request = resolve("s", Options(target="churn", **options), customers())
    data = load_data(request)
    job = Job(request.address, "s", Timing(), data.dataset, None, None, None, 0)
    return Planner(define(request, data).replace(learned=learned), job)


@pytest.mark.parametrize(("taught", "width"), [({"depth": 3, "width_0": 40}, 40), ({"depth": 0}, 128)])
def test_a_learned_trial_gets_the_layers_that_its_teacher_tied_or_lacked(taught, width):
    planner = table_planner((taught,), space={"depth": 3})
    assert planner.definition.recipe(planner.propose([]).params).width == (width,) * 3


def test_a_queued_value_brings_what_it_needs_to_have_an_effect():
    params = table_planner(queue=[{"frequency": 2.0, "penalty": 5.0}]).propose([]).params
    assert params.items() >= {"embedding": "periodic", "frequency": 2.0, "depth": 0, "penalty": 5.0}.items()
