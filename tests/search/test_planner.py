"""What the search tries."""

import logging
import time
from dataclasses import replace

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState

import automl
from automl.networks.cost import cost
from automl.search import defaults, mirror, space
from automl.search.job import Job
from automl.search.leaders import Leader, leaders_of
from automl.search.planning import neighbours
from automl.search.planning.planner import Planner
from automl.spec.result import Blend, Member
from automl.store.records import Effort, Origin, Source
from automl.store.timing import Timing
from automl.study.asking.options import Options
from automl.study.asking.request import resolve
from automl.study.defining import define
from automl.study.loading import load_data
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


def test_large_images_get_batches_and_networks_that_fit_in_memory():
    images = np.random.default_rng(0).integers(256, size=(40, 8, 8), dtype=np.uint8), np.arange(40) % 2
    definition = defined("s", images, model="conv", image_size=512)
    assert {recipe["batch_size"] for recipe in defaults.recipes_of(definition)} == {4}
    assert definition.space["batch_size"].high == 4
    widest = space.fitted(definition, {"blocks": 1, "filters": 192, "depth": 1, "width": 1024, "activation": "relu"})
    assert cost(definition.recipe(widest), definition.data.shape).parameters < 60e6
    long = np.random.default_rng(0).integers(256, size=(40, 4, 5000), dtype=np.uint8), images[1]
    assert defined("s", long, model="conv").space["blocks"].low == 6


def test_convolutions_with_no_dense_layer_still_have_an_optimizer():
    grid = defined("digits", model="conv", sampler="grid", space={"depth": 0, "optimizer": ["adam", "muon"]})
    assert [cell["optimizer"] for cell in space.grid_cells(grid)] == ["adam", "muon"]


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


def ended(made, number, value, best_share=1.0, **more):
    """The proposal as a trial that took two seconds, and had its best epoch so late."""
    epochs = made.params["epochs"]
    record = replace(made.record, effort=Effort(2, epochs, round(best_share * epochs)), **more)
    described = {"params": made.params, "distributions": made.distributions, "user_attrs": record.user_attrs()}
    trial = optuna.trial.create_trial(value=value, system_attrs=record.system_attrs(), **described)
    trial.number = number
    return trial


def planner_after(values, seconds_left, best_share=1.0, **options):
    """A planner in a run of 100 s, and the recipes as trials that ended on these scores."""
    request = resolve("digits", Options(**options))
    data, trials = load_data(request), []
    job = Job(request.address, "s", Timing(), data.dataset, None, time.time() + 100, 100, 0)
    for number, value in enumerate(values):
        made = Planner(define(request, data), job).propose(trials)
        trials.append(ended(made, number, value, best_share, scores={"log_loss": 1 / (1 + number)}))
    return Planner(define(request, data), replace(job, deadline=time.time() + seconds_left)), trials


def blend_of(weights):
    return Blend(members=tuple(Member(trial=trial, weight=weight) for trial, weight in weights.items()))


def test_sampled_values_stay_within_reach_of_the_leader():
    leader = {"depth": 2, "width_0": 100, "learning_rate": 0.01, "dropout": 0.0, "bend": 0.04}
    sampled = {"depth": 8, "width_0": 16, "width_1": 1000, "learning_rate": 0.012, "dropout": 0.5, "bend": 0.0}
    moved = neighbours.within_reach(sampled, leader, defined("digits").space)
    assert moved == {"depth": 4, "width_0": 50, "width_1": 200, "learning_rate": 0.012, "dropout": 0.1, "bend": 0.02}


def test_a_sampled_trial_has_the_layers_of_its_depth():
    planner, trials = planner_after([0.9, 0.99, 0.8, 0.7], 100, best_share=0.5)
    for number in range(4, 24):
        trials.append(ended(planner.propose(trials, blend_of({1: 1.0})), number, 0.5))
    depths = [trial.params["depth"] for trial in trials[4:]]
    assert depths == [sum(name.startswith("width_") for name in trial.params) for trial in trials[4:]]
    assert 1 < len(set(depths)) <= max(depths) <= 4


@pytest.mark.parametrize("options", [{}, {"sampler": "grid", "space": {"depth": 3, "width": [4, 8, 12, 16]}}])
def test_workers_that_keep_proposing_the_same_trial_go_their_own_ways(options):
    def proposed(refusals):
        planner, trials = planner_after([0.9] * 8, 100, best_share=0.5, **options)
        for _ in range(refusals):
            planner.heard(was_taken=True)
        return str(planner.propose(trials).params)

    assert proposed(0) == proposed(2)
    assert len({proposed(3) for _ in range(8)}) > 1


def test_the_sampler_sees_the_members_first_and_then_the_finer_score_where_accuracy_ties():
    planner, trials = planner_after([0.7, 1.0, 1.0, 0.9], 100)
    leaders = leaders_of(trials, planner.definition, blend_of({3: 0.3, 0: 0.7}))
    valued = mirror.valued_by_place(trials, leaders, "accuracy")
    assert [trial.number for trial in sorted(valued, key=lambda trial: -trial.value)] == [0, 3, 2, 1]
    assert [trial.value for trial in trials] == [0.7, 1.0, 1.0, 0.9]
    assert leaders_of(trials, planner.definition, None)[0] == (trials[2], 1.0)


def test_members_are_varied_by_their_weight_and_a_longer_run_as_its_source():
    planner, trials = planner_after([0.9, 0.99, 0.8, 0.7], 100)
    trials.append(ended(planner.propose(trials), 4, 0.995))
    members, random = [Leader(trials[4], 0.9), Leader(trials[2], 0.3)], np.random.default_rng(0)
    chosen = [neighbours.choose_leader(members, trials, random) for _ in range(400)]
    assert chosen.count(trials[1].params) + chosen.count(trials[2].params) == 400
    assert 260 < chosen.count(trials[1].params) < 340


def test_leaders_that_a_short_timeout_cut_down_do_not_shorten_later_trials():
    planner, trials = planner_after([0.9, 0.99, 0.8, 0.7], 100, best_share=0)
    for trial in trials:
        trial.params["epochs"] = 1
    assert planner.propose(trials).params["epochs"] > 10


def test_a_member_too_slow_for_a_samples_share_is_varied_beside_a_quick_one_and_not_cut_short():
    planner, trials = planner_after([0.9, 0.99, 0.8, 0.7], 100, best_share=0)
    slow = trials[1].params
    planner.pace.measured(slow, slow["epochs"], 30)
    for seen in range(4, 12):
        trials.append(ended(planner.propose(trials, blend_of({1: 0.9, 0: 0.1})), seen, 0.5, best_share=0))
    assert sum(trial.params["epochs"] >= 0.6 * slow["epochs"] > trials[0].params["epochs"] for trial in trials[4:]) >= 5


def test_members_that_were_still_improving_grow_until_that_has_had_half_of_the_time():
    planner, trials = planner_after([0.9, 0.99, 0.8, 0.7], 100)
    blend, origins = blend_of({1: 0.2, 0: 0.3}), []
    for number in range(4, 9):
        made = planner.propose(trials, blend)
        origins.append(str(made.record.origin))
        trials.append(ended(made, number, 0.99))
        blend = blend_of({1: 0.2, 0: 0.3, number: 0.1})
    assert origins == ["longer 0", "longer 1", "longer 5", "longer 6", "sampled"]
    before, after = trials[0].params, trials[4].params
    assert after["epochs"] == 2 * before["epochs"]
    assert after["width_1"] > before["width_1"]
    assert after["learning_rate"] < before["learning_rate"]


@pytest.mark.parametrize("limits", [{"space": {"width": [256]}}, {"max_parameters": 90_000}])
def test_a_member_that_cannot_be_wider_runs_longer_at_its_own_rate(limits):
    planner, trials = planner_after([0.99, 0.9, 0.8, 0.7], 100, **limits)
    assert planner.propose(trials).params == trials[0].params | {"epochs": 2 * trials[0].params["epochs"]}


def test_a_member_that_can_be_neither_wider_nor_longer_does_not_run_again():
    planner, trials = planner_after([0.99, 0.9, 0.8, 0.7], 100, space={"width": [128, 256], "epochs": 20})
    assert planner.propose(trials).record.origin == Origin(Source.SAMPLED)


def test_a_member_that_peaked_early_does_not_grow_and_the_last_second_starts_nothing():
    planner, trials = planner_after([0.9, 0.99, 0.8, 0.7], 100, best_share=0.5)
    assert planner.propose(trials).record.origin == Origin(Source.SAMPLED)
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
