"""Which trials are stopped early."""

import optuna
import pytest
from optuna.trial import TrialState

from automl.search import mirror
from automl.store.records import Record
from tests.support import defined

OURS = Record(architecture="8relu").user_attrs()


@pytest.mark.parametrize("pruner", ["median", "hyperband", "halving", "none"])
def test_each_pruner_stops_poor_trials_and_spares_the_best(pruner):
    definition, history = defined("digits", pruner=pruner), []
    for number, quality in enumerate([0.8, 0.7, 0.75, 0.6, 0.65, 0.1, 0.2, 0.15, 0.05, 0.12, 0.99]):
        own = optuna.trial.create_trial(state=TrialState.RUNNING)
        own.number = number
        trial = mirror.pruning_trial(definition, own, lambda: history)
        pruned = any(trial.report(quality, step) or trial.should_prune() for step in range(10, 100, 10))
        history.append(done := trial.storage.get_trial(0))
        done.user_attrs = OURS
        done.state, done.value = TrialState.PRUNED if pruned else TrialState.COMPLETE, quality
    assert any(trial.state == TrialState.PRUNED for trial in history) == (pruner != "none")
    assert history[-1].state == TrialState.COMPLETE
