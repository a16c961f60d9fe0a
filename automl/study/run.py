"""`optimize`: create or resume a study, spend its budget, and store its final model."""

import contextlib
import math
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import pyarrow
from optuna.trial import FrozenTrial, TrialState

from automl.data.dataset import Prepared
from automl.data.encoders import files as encoder_files
from automl.data.read import cache
from automl.errors import AutoMLError, StorageUnavailable
from automl.search.job import Job
from automl.search.space import grid_cells
from automl.spec.definition import Definition
from automl.store.artifacts import Kind
from automl.store.catalogue import create_study
from automl.store.database import Database
from automl.store.records import own_trials
from automl.store.study import StoredStudy
from automl.study.asking.request import Request, check_same_settings
from automl.study.defining import define
from automl.study.embedding import embed, way_to_encoders
from automl.study.enqueued import check_enqueued
from automl.study.loading import outline_data
from automl.workers.launcher import Launcher
from automl.workers.order import Order

_POLL_SECONDS = 0.5
_STOP_SECONDS = 6
_RELAUNCHES = 5
_REFIT_SHARE = 0.25  # of the timeout, to train the final model again on all rows
_REFIT_TRIAL_SHARE = 0.6  # of that, for one trial, which then has half as many rows again
_AT_WORK = (TrialState.RUNNING, TrialState.COMPLETE)


class Observer(cache.Watcher, Protocol):
    def understood(self, request: Request, definition: Definition, notes: Sequence[str]) -> None:
        """The data has been read, and nothing has been trained. The notes may quote cells."""

    def progress(self, trials: Sequence[FrozenTrial], seconds: float) -> None: ...

    def note(self, message: str) -> None: ...


class _Clock:
    """When the timeout began. Filling the cache is done once for all runs, and moves it on."""

    def __init__(self, started: float, observer: Observer) -> None:
        self.started, self._observer = started, observer
        self.encoding = 0.0  # the seconds that encoders took, which do count

    @contextlib.contextmanager
    def filling(self, kind: str) -> Iterator[None]:
        began = time.time()
        with self._observer.filling(kind):
            yield
        self.started += time.time() - began

    def filled(self, done: int, total: int) -> None:
        self._observer.filled(done, total)


def optimize(
    request: Request, observer: Observer, started: float, launcher: Launcher | None = None
) -> StoredStudy | None:
    """`started` is when the timeout began. Returns None for a dry run."""
    options, stored = request.options, request.stored
    try:
        if stored and not options.dry_run:
            check_enqueued(stored)
            if _is_finished(request, stored):
                return stored
        request.check_has_build()
        if launcher is None and not options.dry_run:
            launcher = Launcher()
        if options.cluster:
            from automl.workers.cluster import connect

            connect(options.cluster).close()
        clock = _Clock(started, observer)
        with cache.watched(clock):
            prepared = outline_data(request)
        definition = stored.definition if stored else define(request, prepared)
        notes = list(prepared.notes or definition.data.notes)
        if prepared.remedy is not None:
            notes.append(way_to_encoders(request, prepared.remedy))
        observer.understood(request, definition, notes)
        if launcher is None or options.dry_run:
            return None
        study = stored or _create(request, definition, prepared)
        if stored is None and study.definition != definition:
            prepared = outline_data(replace(request, stored=study))
        _store(request, study, prepared)
        prepared = replace(prepared, seen=None, originals=None)  # which hold on to all that was read
        prepared = _embedded(request, prepared, clock, observer)
        if options.store_data:
            study.save_artifact("data", prepared.to_bytes())
        pyarrow.default_memory_pool().release_unused()
        _spend(request, study, prepared, observer, clock, launcher)
        return study
    finally:
        if launcher:
            launcher.stop(0)


def _store(request: Request, study: StoredStudy, prepared: Prepared) -> None:
    """What this run was given, and what the study does not yet hold about its data."""
    study.save_last_run(request.run)
    if prepared.definition != study.definition.data:
        study.save_definition(study.definition.replace(data=prepared.definition))
    if prepared.split and not study.artifact("split"):
        study.save_artifact("split", prepared.split.to_bytes())
    if prepared.seen and not study.artifact("seen"):
        study.save_artifact("seen", prepared.seen().to_bytes())


def _embedded(request: Request, prepared: Prepared, clock: _Clock, observer: Observer) -> Prepared:
    if not prepared.contents:
        return prepared
    with cache.watched(clock):
        for encoder in prepared.definition.encoding.encoders:
            encoder_files.loaded(encoder)  # which may have to fetch it
    began, deadline = time.time(), clock.started + (request.run.budget.timeout or math.inf)
    with observer.filling("vectors"):
        prepared = embed(prepared, deadline, lambda share: observer.filled(round(1000 * share), 1000), observer.note)
    clock.encoding = time.time() - began
    return prepared


def _is_spent(request: Request, study: StoredStudy) -> bool:
    done = sum(trial.state in (TrialState.COMPLETE, TrialState.PRUNED) for trial in study.trials())
    settings = study.definition.settings
    cells = len(grid_cells(study.definition)) + len(settings.queue) if settings.sampler == "grid" else None
    return any(done >= limit for limit in (request.run.budget.trials, cells) if limit)


def _is_finished(request: Request, study: StoredStudy) -> bool:
    """Whether there is nothing to train, store or check."""
    if request.brings_data or request.options.store_data or not _is_spent(request, study):
        return False
    return study.has_latest_result(refits=bool(study.definition.data.split.time))


def _create(request: Request, definition: Definition, prepared: Prepared) -> StoredStudy:
    """Several commands may start the same study at once. All but the first then join it."""
    assert prepared.split
    database = Database.open(request.address, create=True)
    held: dict[Kind, bytes] = {"split": prepared.split.to_bytes()}
    if encoders := encoder_files.pack(definition.data.encoding.encoders):
        held["encoders"] = encoders
    study = create_study(database, request.name, definition, held, request.run)
    check_same_settings(request.name, study.definition, dict(definition.settings))
    return study


def _spend(
    request: Request, study: StoredStudy, prepared: Prepared, observer: Observer, clock: _Clock, launcher: Launcher
) -> None:
    options, timeout, started = request.options, request.run.budget.timeout, clock.started
    refit_seconds = _REFIT_SHARE * (timeout - clock.encoding) if timeout and prepared.all_rows else 0
    job = Job(
        address=request.address,
        name=request.name,
        timing=study.database.timing,
        data=prepared.dataset,
        trials=request.run.budget.trials,
        deadline=timeout and started + timeout - refit_seconds - _finishing_seconds(timeout, prepared),
        seconds=timeout and max(1.0, timeout - refit_seconds - clock.encoding),
        earlier_trials=len(study.trials()),
        code=request.code,
        tensorboard=options.tensorboard,
        refit_shape=prepared.all_rows.dataset.shape if prepared.all_rows else None,
        longest_trial=refit_seconds * _REFIT_TRIAL_SHARE if refit_seconds else math.inf,
    )
    trains = not _is_spent(request, study)
    order = Order(job, prepared.test, trains, options.workers, options.cluster, prepared.all_rows, refit_seconds)
    baselines = threading.Thread(target=_store_baselines, args=(study, prepared), daemon=True)
    baselines.start()
    for _ in range(_RELAUNCHES):
        if _watch(launcher, order, study, observer, started):
            baselines.join(max(1.0, job.seconds_left() + refit_seconds) if timeout else None)
            return
        observer.note("The training process was killed. Starting another.")
        launcher = Launcher()
    launcher.stop(0)
    raise AutoMLError("The training process keeps being killed, most likely for lack of memory. Lower --workers.")


def _watch(launcher: Launcher, order: Order, study: StoredStudy, observer: Observer, started: float) -> bool:
    """Show progress until the launcher ends. False when it was killed."""
    patience, away, working = study.database.timing.outage, False, False
    study = study.impatient()  # the workers do the waiting
    try:
        launcher.send(order)
        working = True
        while True:
            ended = launcher.has_ended(_POLL_SECONDS)
            try:
                trials, away = study.trials(), False
                observer.progress(trials, time.time() - started)
                has_begun = any(trial.state in _AT_WORK for trial in own_trials(trials))
                if not ended and not has_begun and order.job.seconds_left() < 0:
                    return True  # it is still importing, and would find nothing to do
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
        stored = study.baselines()
        if study.definition.data.traits.has_baselines and not (stored and stored[0].left_out):
            from automl.final.baselines import score_baselines

            study.save_baselines(score_baselines(study.definition.metric, prepared.dataset, prepared.test))


def _finishing_seconds(timeout: float, prepared: Prepared) -> float:
    """Kept back for choosing the final model and scoring it."""
    data = prepared.definition
    predicting = data.test_rows * data.traits.seconds_to_score(data.shape)
    return min(1.5 + min(0.02 * timeout, 40) + predicting, timeout / 4)
