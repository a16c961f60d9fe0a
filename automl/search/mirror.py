"""Run Optuna's samplers and pruners in memory, over the stored trials.

A suggestion then costs no database round trip, and reaches the database whole or not at all.
"""

import copy
import logging
import warnings
from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from automl.scoring.metrics import as_loss, metric_named
from automl.search.leaders import Leader, ranked
from automl.spec.definition import Definition
from automl.spec.recipe import Params
from automl.store.records import own_trials

_RECENT, _BEST = 300, 50  # the trials that are looked at, so that a suggestion's cost levels off
_STARTUP_TRIALS = 6  # the recipes count among them
_TPE_ATTEMPTS = 6  # after which random values, which are far quicker to draw, take over

# Their step is a percentage of a trial's schedule.
_PRUNERS: dict[str, Callable[[], optuna.pruners.BasePruner]] = {
    "median": optuna.pruners.MedianPruner,
    "hyperband": lambda: optuna.pruners.HyperbandPruner(min_resource=10, max_resource=100, reduction_factor=3),
    "halving": lambda: optuna.pruners.SuccessiveHalvingPruner(min_resource=20, reduction_factor=2),
    "none": optuna.pruners.NopPruner,
}

_SCRATCH = "automl-scratch"
logging.getLogger("optuna.storages._in_memory").addFilter(lambda record: _SCRATCH not in record.getMessage())


class OwnSampler(NamedTuple):
    """The user's, and what it notes on the study from one trial of this worker to the next."""

    sampler: optuna.samplers.BaseSampler
    study_attrs: dict[str, Any]


class _Mirror(optuna.storages.InMemoryStorage):
    """Holds one live trial under its real number, and shows it among the given others."""

    def __init__(self, others: Callable[[], Sequence[FrozenTrial]], number: int) -> None:
        super().__init__()
        self._others, self._number = others, number
        self.study_attrs: dict[str, Any] = {}

    def get_study_system_attrs(self, study_id: int) -> dict[str, Any]:
        return self.study_attrs

    def set_study_system_attr(self, study_id: int, key: str, value: Any) -> None:
        self.study_attrs[key] = value

    def get_trial(self, trial_id: int) -> FrozenTrial:
        trial = super().get_trial(trial_id)
        trial.number = self._number
        return trial

    def get_all_trials(
        self, study_id: int, deepcopy: bool = True, states: Container[TrialState] | None = None
    ) -> list[FrozenTrial]:
        own = super().get_all_trials(study_id, deepcopy=False)
        return [trial for trial in (*self._others(), *own) if states is None or trial.state in states]


def derived_seed(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1)[0] >> 1)


def valued_by_place(trials: Sequence[FrozenTrial], leaders: Sequence[Leader], metric: str) -> list[FrozenTrial]:
    """The trials, with a leader's place as its value. TPE looks only at the order, and so learns what a blend needs."""
    valued = list(trials)
    for place, (trial, _) in enumerate(leaders):
        valued[trial.number] = copy.copy(trial)
        valued[trial.number].value = as_loss(metric, place)
    return valued


def sampling_trial(
    definition: Definition,
    trials: Sequence[FrozenTrial],
    attempt: int,
    fixed: Params,
    made: optuna.Trial | None = None,
    own: OwnSampler | None = None,
) -> optuna.Trial:
    """A trial to suggest on. Its seed differs with the number of trials, so that a resumed study goes on.

    It starts with the suggestions that were `made` on another.
    """
    seed = derived_seed(definition.settings.seed, len(trials), attempt)
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        sampler: optuna.samplers.BaseSampler = optuna.samplers.TPESampler(
            n_startup_trials=_STARTUP_TRIALS, seed=seed, group=True
        )
    others = _looked_at(trials, definition.metric)
    storage = _Mirror(lambda: others, len(trials))
    chosen = sampler if definition.settings.sampler == "tpe" else optuna.samplers.RandomSampler(seed)
    if attempt >= _TPE_ATTEMPTS:
        chosen = optuna.samplers.RandomSampler(seed)
    elif own:
        chosen, storage.study_attrs = own.sampler, own.study_attrs
    study = scratch_study(metric_named(definition.metric).direction, storage, sampler=chosen)
    study.enqueue_trial(fixed | (made.params if made else {}))
    return study.ask(made.distributions if made else None)


def pruning_trial(
    definition: Definition, own: FrozenTrial, trials: Callable[[], Sequence[FrozenTrial]], pruner: Any = None
) -> optuna.Trial:
    """A trial to report to, with what `own` reported before an interruption."""

    def others() -> list[FrozenTrial]:
        return [trial for trial in _looked_at(trials(), definition.metric) if trial.number != own.number]

    study = scratch_study(
        metric_named(definition.metric).direction,
        _Mirror(others, own.number),
        pruner=pruner or _PRUNERS[definition.settings.pruner](),
    )
    reported = {"intermediate_values": own.intermediate_values, "system_attrs": own.system_attrs}
    study.add_trial(optuna.trial.create_trial(state=TrialState.RUNNING, **reported))  # type: ignore[arg-type]
    return optuna.Trial(study, 0)


def scratch_study(direction: str, storage: optuna.storages.InMemoryStorage | None = None, **parts: Any) -> optuna.Study:
    """A study in memory, without the log line of `optuna.create_study`."""
    storage = storage or optuna.storages.InMemoryStorage()
    storage.create_new_study([optuna.study.StudyDirection[direction.upper()]], _SCRATCH)
    return optuna.Study(_SCRATCH, storage, **parts)


def _looked_at(trials: Sequence[FrozenTrial], metric: str) -> list[FrozenTrial]:
    older = sorted(ranked(trials[:-_RECENT], metric)[:_BEST], key=lambda trial: trial.number)
    return [trial for trial in (*older, *own_trials(trials[-_RECENT:])) if trial.state != TrialState.WAITING]
