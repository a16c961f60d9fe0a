"""The Keras callback that reports to Optuna and prunes."""

from collections.abc import Callable

import optuna

from automl.networks.runtime import keras
from automl.search import mirror
from automl.store.records import Source, origin_of
from automl.store.work.leases import Lease

_EVERY = 10  # percent
# What was asked for by name, or is known to be good, runs to its end and sets the bar for the rest.
_PROTECTED = (Source.QUEUED, Source.ENQUEUED, Source.LEARNED, Source.RECIPE, Source.LONGER)


class Pruning(keras.callbacks.Callback):
    """Reports the validation score at each tenth of the schedule, with the percentage as the step.

    Under a decaying rate, epoch 3 of 5 is not epoch 3 of 50, so trials are compared at like points.
    """

    def __init__(
        self,
        trial: optuna.Trial,
        metric: str,
        epochs: int,
        protected: bool = False,
        record: Callable[[int, float], None] = lambda step, value: None,
    ) -> None:
        super().__init__()
        self.trial, self.metric, self.epochs, self.protected, self.record = (trial, metric, epochs, protected, record)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        before, step = (100 * done // self.epochs // _EVERY * _EVERY for done in (epoch, epoch + 1))
        if step == before or step in self.trial.storage.get_trial(self.trial._trial_id).intermediate_values:
            return  # the second case: a resumed trial repeats what it reported after its checkpoint
        value = logs[f"val_{self.metric}"]
        self.trial.report(value, step)
        hopeless = self.trial.should_prune()
        self.record(step, value)
        if hopeless and not self.protected and step < 100 and not self.model.stop_training:
            raise optuna.TrialPruned


def stored_pruning(lease: Lease, epochs: int, own: optuna.pruners.BasePruner | None = None) -> Pruning:
    """Pruning against the study's stored trials, which stores each report."""
    definition = lease.study.definition
    trial = mirror.pruning_trial(definition, lease.trial, lease.study.recent_trials, own)

    def record(step: int, value: float) -> None:
        marks = trial.storage.get_trial(trial._trial_id).system_attrs  # the rungs of successive halving
        lease.report(step, value, {key: mark for key, mark in marks.items() if key not in lease.trial.system_attrs})

    return Pruning(trial, definition.metric, epochs, origin_of(lease.trial).source in _PROTECTED, record)
