"""Check the trials that were queued through Optuna, before anything trains."""

from optuna.trial import TrialState

from automl.errors import InputError
from automl.search.space import check_point
from automl.store.records import Record, enqueued_params
from automl.store.study import StoredStudy
from automl.store.work.leases import fail_waiting


def check_enqueued(study: StoredStudy) -> None:
    """A wrong one is marked as failed, since Optuna has no way to take it back."""
    findings = []
    for trial in study.trials():
        if trial.state == TrialState.WAITING and Record.of(trial).architecture is None:
            try:
                check_point(study.definition, enqueued_params(trial))
            except InputError as error:
                fail_waiting(study, trial.number, str(error))
                findings.append(f"The enqueued trial {trial.number} cannot run. {error}")
    if findings:
        raise InputError(f"{' '.join(findings[:3])} It is marked as failed: enqueue it again, and run once more.")
