"""The blend that workers keep up to date, and what it says of the time."""

import datetime

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState

from automl.final.standing import best_blend, update_standing
from automl.report import facts
from automl.scoring.scores import score
from automl.scoring.tasks import predictions_of
from automl.spec.result import Blend, Member, Moment, Result, Scores
from automl.store import artifacts
from automl.store.records import Effort, Record, seconds_trained
from automl.store.work.leases import Model, claim
from automl.store.work.presence import Presence
from automl.store.work.status import Status
from automl.study.gains import Gains
from automl.study.summary import Summary
from tests.store.studies import DEFINITION, create, proposal
from tests.support import customers, prepared

DATA = prepared(customers(), target="churn").dataset
TRUTH = np.eye(2)[DATA.validation_answers]


def noise(seed):
    return np.random.default_rng(seed).normal(size=TRUTH.shape)


def add(presence, outputs):
    trials = presence.study.trials()
    loss = score("log_loss", DATA.validation_answers, predictions_of(outputs, DATA.target), DATA.target)
    model = Model(loss, 100, b"model", artifacts.Validation(outputs.astype(np.float32), {}).to_bytes())
    claim(presence, None, proposal(len(trials)), len(trials)).finish(TrialState.COMPLETE, loss, Record(), model)
    update_standing(presence.study, DATA)


def test_a_weak_trial_is_kept_for_what_it_adds_and_the_blend_never_gets_worse(tmp_path):
    presence = Presence(study := create(f"sqlite:///{tmp_path}/s.db"))
    losses = []
    for seed in range(artifacts.CANDIDATES + 2):  # all alike
        add(presence, TRUTH + 0.8 * noise(0) + 0.02 * noise(seed + 10))
        losses.append(study.standing().blend.validation["log_loss"])
    add(presence, TRUTH + 1.3 * noise(1))
    assert losses == sorted(losses, reverse=True)
    assert study.kept_models()[-1].number == len(losses)
    blend = best_blend(study, DATA, lambda trials: True)
    assert len(losses) in blend.trials
    assert blend.validation["log_loss"] < 0.9 * losses[-1]
    assert best_blend(study, DATA, lambda trials: len(trials) == 1).trials == (study.kept_models()[0].number,)


def test_a_lucky_accuracy_does_not_keep_out_a_far_surer_trial(tmp_path):
    study = create(f"sqlite:///{tmp_path}/s.db", definition=DEFINITION.replace(metric="accuracy"))
    add(presence := Presence(study), 0.05 * TRUTH)
    lucky, sure = study.standing().blend, 4 * TRUTH
    sure[0] = -0.1 * TRUTH[0]
    add(presence, sure)
    blend = study.standing().blend
    assert blend.validation["accuracy"] == lucky.validation["accuracy"] == 1
    assert blend.validation["log_loss"] < lucky.validation["log_loss"] / 2


@pytest.mark.parametrize(("ensemble", "is_told"), [(0.41, True), (0.400001, False), (0.39, False)])
def test_the_summary_says_why_a_trial_that_scored_better_is_not_the_final_model(ensemble, is_told):
    trials = [optuna.trial.create_trial(value=value, user_attrs={"architecture": "linear"}) for value in (0.5, 0.4)]
    trials[0].number, trials[1].number = 0, 1
    blend = Blend(members=[Member(trial=number, weight=0.5) for number in (1, 0)], validation={"log_loss": ensemble})
    test = Scores(rows=1, metrics={}, interval=None, baseline=None)
    result = Result(complete_trials=2, blend=blend, parameters=1, test=test)
    sentence = facts.model_sentence(Summary("s", DEFINITION, trials, [], result, [], Status("done")))
    assert ("Trial 1 alone has 0.4000" in sentence) == is_told


def test_time_counts_once_where_workers_overlap_and_not_between_runs():
    def trial(end, seconds):
        made = optuna.trial.create_trial(value=1, user_attrs=Record(effort=Effort(seconds, 1, 1)).user_attrs())
        made.datetime_complete = datetime.datetime(2026, 1, 1) + datetime.timedelta(seconds=end)
        return made

    assert seconds_trained([trial(10, 10), trial(4, 2), trial(12, 5), trial(5000, 3)]) == pytest.approx(15)


@pytest.mark.parametrize(
    ("metric", "values", "has_stalled"),
    [("rmse", (9, 8, 7), False), ("rmse", (9, 8, 7.999), True), ("accuracy", (0.9, 0.999, 0.9991), False)],
)
def test_the_summary_says_when_the_last_half_gained_nothing(metric, values, has_stalled):
    history = tuple(Moment(seconds=seconds, value=value) for seconds, value in zip((20, 30, 70), values, strict=True))
    gains = Gains(metric, history, 100)
    assert [(step.seconds, step.value) for step in gains.steps()] == [
        (20, values[0]),
        (25, values[0]),
        (50, values[1]),
        (100, values[2]),
    ]
    assert ("next to nothing" in facts.gains_sentence(gains)) == has_stalled
