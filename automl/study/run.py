"""`optimize`: create or resume a study, spend its budget, and store its final model."""

import contextlib
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import pyarrow
from optuna.trial import FrozenTrial, TrialState

from automl.data.dataset import Prepared
from automl.errors import AutoMLError, StorageUnavailable
from automl.search.job import Job
from automl.search.space import grid_cells
from automl.spec.definition import Definition
from automl.store.catalogue import create_study
from automl.store.database import Database
from automl.store.study import StoredStudy
from automl.study.defining import define
from automl.study.loading import load_data
from automl.study.request import Request, check_same_settings
from automl.workers.launcher import Launcher
from automl.workers.machine import default_workers
from automl.workers.order import Order

_POLL_SECONDS = 0.5
_STOP_SECONDS = 6
_RELAUNCHES = 5


class Observer(Protocol):
    def understood(self, request: Request, definition: Definition) -> None:
        """The data has been read, and nothing has been trained."""

    def progress(self, trials: Sequence[FrozenTrial]) -> None: ...

    def note(self, message: str) -> None: ...


def optimize(
    request: Request, observer: Observer, started: float, launcher: Launcher | None = None
) -> StoredStudy | None:
    """`started` is when the timeout began. Returns None for a dry run."""
    options, stored = request.options, request.stored
    try:
        if stored and not options.dry_run and _is_finished(request, stored):
            return stored
        request.check_has_build()
        if launcher is None and not options.dry_run:
            launcher = Launcher()
        if options.cluster:
            from automl.workers.cluster import connect

            connect(options.cluster).close()
        prepared = load_data(request)
        pyarrow.default_memory_pool().release_unused()  # the text of a large table
        definition = stored.definition if stored else define(request, prepared)
        observer.understood(request, definition)
        if launcher is None or options.dry_run:
            return None
        study = stored or _create(request, definition, prepared)
        if stored is None and study.definition != definition:
            prepared = load_data(replace(request, stored=study))
        study.save_last_run(request.run)
        if prepared.split and not study.artifact("split"):
            study.save_artifact("split", prepared.split.to_bytes())
        if options.store_data:
            study.save_artifact("data", prepared.to_bytes())
        _spend(request, study, prepared, observer, started, launcher)
        return study
    finally:
        if launcher:
            launcher.stop(0)


def _is_spent(request: Request, study: StoredStudy) -> bool:
    done = sum(trial.state in (TrialState.COMPLETE, TrialState.PRUNED) for trial in study.trials())
    settings = study.definition.settings
    cells = len(grid_cells(study.definition)) + len(settings.queue) if settings.sampler == "grid" else None
    return any(done >= limit for limit in (request.run.budget.trials, cells) if limit)


def _is_finished(request: Request, study: StoredStudy) -> bool:
    """Whether there is nothing to train, store or check."""
    result = study.result()
    complete = sum(trial.state == TrialState.COMPLETE for trial in study.trials())
    if request.brings_data or request.options.store_data or not _is_spent(request, study):
        return False
    return (result.complete_trials if result else 0) >= complete


def _create(request: Request, definition: Definition, prepared: Prepared) -> StoredStudy:
    """Several commands may start the same study at once. All but the first then join it."""
    assert prepared.split
    database = Database.open(request.address, create=True)
    study = create_study(database, request.name, definition, prepared.split.to_bytes(), request.run)
    check_same_settings(request.name, study.definition, dict(definition.settings))
    return study


def _spend(
    request: Request, study: StoredStudy, prepared: Prepared, observer: Observer, started: float, launcher: Launcher
) -> None:
    options, timeout = request.options, request.run.budget.timeout
    job = Job(
        address=request.address,
        name=request.name,
        timing=study.database.timing,
        data=prepared.dataset,
        trials=request.run.budget.trials,
        deadline=timeout and started + timeout - _finishing_seconds(timeout, prepared),
        seconds=timeout,
        earlier_trials=len(study.trials()),
        code=request.code,
        tensorboard=options.tensorboard,
    )
    workers = options.workers or min(default_workers(), job.trials or 1024)
    order = Order(job, prepared.test, 0 if _is_spent(request, study) else workers, options.cluster)
    baselines = threading.Thread(target=_store_baselines, args=(study, prepared), daemon=True)
    baselines.start()
    for _ in range(_RELAUNCHES):
        if _watch(launcher, order, study, observer):
            baselines.join(max(1.0, job.seconds_left()) if timeout else None)
            return
        observer.note("The training process was killed. Starting another.")
        launcher = Launcher()
    launcher.stop(0)
    raise AutoMLError("The training process keeps being killed, most likely for lack of memory. Lower --workers.")


def _watch(launcher: Launcher, order: Order, study: StoredStudy, observer: Observer) -> bool:
    """Show progress until the launcher ends. False when it was killed."""
    patience, away, working = study.database.timing.outage, False, False
    study = study.impatient()  # the workers do the waiting
    try:
        launcher.send(order)
        working = True
        while True:
            ended = launcher.has_ended(_POLL_SECONDS)
            try:
                observer.progress(study.trials())
                away = False
            except StorageUnavailable:
                if not away:
                    observer.note(f"The storage does not answer. Waiting for it, for up to {patience:.0f} s.")
                away = True
            if ended:
                return launcher.succeeded()
    finally:
        launcher.stop(_STOP_SECONDS if working else 0)


def _store_baselines(study: StoredStudy, prepared: Prepared) -> None:
    with contextlib.suppress(AutoMLError):  # the next run tries again
        if study.definition.data.traits.has_baselines and study.baselines() is None:
            from automl.final.baselines import score_baselines

            study.save_baselines(score_baselines(study.definition.metric, prepared.dataset, prepared.test))


def _finishing_seconds(timeout: float, prepared: Prepared) -> float:
    """Kept back for choosing the final model and scoring it."""
    data = prepared.definition
    predicting = data.test_rows * data.traits.seconds_to_score(data.shape)
    return min(1.5 + min(0.02 * timeout, 40) + predicting, timeout / 4)
