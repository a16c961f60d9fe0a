"""Which trials lead: those that the blend has use for, and then the best alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from optuna.trial import FrozenTrial, TrialState

from automl.scoring.metrics import as_loss
from automl.scoring.tasks import TASKS
from automl.spec.definition import Definition
from automl.spec.result import Blend
from automl.store.records import Record, own_trials


class Leader(NamedTuple):
    trial: FrozenTrial
    weight: float  # in the blend, which is 0 for most


def ranked(trials: Sequence[FrozenTrial], metric: str) -> list[FrozenTrial]:
    """Our complete trials, best first."""
    complete = (trial for trial in own_trials(trials) if trial.state == TrialState.COMPLETE)
    return sorted(complete, key=lambda trial: (as_loss(metric, trial.values[0]), trial.number))


def leaders_of(trials: Sequence[FrozenTrial], definition: Definition, blend: Blend | None) -> list[Leader]:
    """All complete trials, the weightiest first. Where scores tie, as accuracy does on few rows, a finer one decides.

    Before there is a blend, the best trial stands for it.
    """
    metric, finer = definition.metric, TASKS[definition.data.target.task].error
    complete = sorted(
        ranked(trials, metric),
        key=lambda trial: (as_loss(metric, trial.values[0]), Record.of(trial).scores.get(finer, math.inf)),
    )
    weights = dict(zip(blend.trials, blend.weights, strict=True)) if blend else {t.number: 1.0 for t in complete[:1]}
    leaders = (Leader(trial, weights.get(trial.number, 0.0)) for trial in complete)
    return sorted(leaders, key=lambda leader: -leader.weight)
