"""`optimize`: create or resume a study, spend its budget, and store its final model."""

import contextlib
import math
import threading
import time
from collections.abc import Iterator
from dataclasses import replace

import pyarrow
from optuna.trial import TrialState

from automl.data.dataset import Prepared
from automl.errors import AutoMLError, InputError, StorageUnavailable
from automl.final.comparison import store_baselines
from automl.search.space import grid_cells
from automl.store.records import own_trials
from automl.store.study import StoredStudy
from automl.store.work import queue
from automl.store.work.leases import MAX_DEATHS, lost_their_worker
from automl.store.work.presence import Presence
from automl.store.work.status import status_of
from automl.study.asking.request import Request
from automl.study.running.enqueued import check_enqueued
from automl.study.running.storing import Clock, Observer, embedded, store, store_data, understand
from automl.workers.kills import Kills
from automl.workers.launcher import PATIENCE, Launcher
from automl.workers.order import Order, order_for

_POLL_SECONDS = 0.5
_AT_WORK = (TrialState.RUNNING, TrialState.COMPLETE)


def optimize(
    request: Request, observer: Observer, started: float, launcher: Launcher | None = None
) -> StoredStudy | None:
    """`started` is when the timeout began. Returns None for a dry run."""
    options, stored = request.options, request.stored
    try:
        if stored and not options.dry_run:
            check_enqueued(stored)
            if _is_finished(request, stored):
                if status_of(stored).state == "stopped" and queue.entry_of(stored):  # killed at its very end
                    queue.end_command(stored, _why_no_model(stored))
                return stored
        request.check_has_build()
        request.check_has_own()
        if launcher is None and not options.dry_run:
            launcher = Launcher()
        if options.cluster:
            from automl.workers.cluster import connect

            connect(options.cluster).close()
        clock = Clock(started, observer)
        definition, prepared = understand(request, clock)
        if launcher is None or options.dry_run:
            return None
        study, prepared = store(request, definition, prepared)
        with _in_command(request, study):
            prepared = embedded(prepared, clock, request.run.budget.timeout or math.inf)
            if options.store_data:
                store_data(study, prepared)
            pyarrow.default_memory_pool().release_unused()
            _spend(_order(request, study, prepared, clock), study, prepared, clock, launcher)
        return study
    finally:
        if launcher:
            launcher.stop(0)


@contextlib.contextmanager
def _in_command(request: Request, study: StoredStudy) -> Iterator[None]:
    """Other machines see that the study is running, and afterwards how it ended."""
    with Presence(study, "commands"):
        queue.start(study, request.run.budget)
        try:
            yield
        except AutoMLError as error:
            cause = "The command refused its input." if isinstance(error, InputError) else str(error)  # no quotes
            with contextlib.suppress(AutoMLError):
                queue.end_command(study.impatient(), cause)
            raise
        queue.end_command(study, _why_no_model(study))


def _why_no_model(study: StoredStudy) -> str | None:
    return None if study.kept_models() else "No trial completed within the budget, so there is no model."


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


def _order(request: Request, study: StoredStudy, prepared: Prepared, clock: Clock) -> Order:
    """The timeout covers the whole command, so the search gets what the encoders left, less the time to finish."""
    options, budget = request.options, request.run.budget
    began = clock.started + clock.encoding
    if budget.timeout:
        began -= _finishing_seconds(budget.timeout, prepared)
        budget = budget.replace(timeout=max(budget.timeout - clock.encoding, 1e-3))
    order = order_for(study, prepared, budget, began, len(study.trials()))
    job = replace(order.job, code=request.code, own=options.own, tensorboard=options.tensorboard)
    trains = not _is_spent(request, study)
    return replace(order, job=job, trains=trains, workers=options.workers, cluster=options.cluster)


def _spend(order: Order, study: StoredStudy, prepared: Prepared, clock: Clock, launcher: Launcher) -> None:
    baselines = threading.Thread(target=_store_baselines, args=(study, prepared), daemon=True)
    baselines.start()
    kills, announced = Kills(), set[int]()
    while not _watch(launcher, order, study, clock, announced):
        progress = sum(trial.state.is_finished() for trial in study.trials()), len(study.drafts())
        kills.add(progress)
        if kills.at(progress) > MAX_DEATHS:  # one launch more gives up a trial that kills it
            raise AutoMLError(
                "The training process keeps being killed, most likely for lack of memory. Lower --workers."
            )
        clock.observer.note("The training process was killed. Starting another.")
        launcher = Launcher()
    seconds = order.job.seconds_left() + order.refit_seconds
    baselines.join(max(1.0, seconds) if order.job.deadline else None)


def _watch(launcher: Launcher, order: Order, study: StoredStudy, clock: Clock, announced: set[int]) -> bool:
    """Show progress until the launcher ends, and pass on a stop. False when it was killed."""
    observer, patience = clock.observer, study.database.timing.outage
    away = working = is_stopped = False
    study = study.impatient()  # the workers do the waiting
    try:
        launcher.send(order)
        working = True
        while True:
            ended = launcher.has_ended(_POLL_SECONDS)
            try:
                trials, entry, away = study.trials(), queue.entry_of(study), False
                observer.progress(trials, time.time() - clock.started)
                for number in sorted(lost_their_worker(study) - announced):
                    announced.add(number)
                    observer.note(f"The worker of trial {number} died. Another goes on from its last checkpoint.")
                has_begun = any(trial.state in _AT_WORK for trial in own_trials(trials))
                if not ended and not has_begun and order.job.seconds_left() < 0:
                    return True  # it is still importing, and would find nothing to do
                if entry and entry.stage == "stopped" and not is_stopped:
                    is_stopped = True
                    observer.note("Stopping, as automl stop has asked.")
                    launcher.ask_to_stop()
            except StorageUnavailable:
                if not away:
                    observer.note(f"The storage does not answer. Waiting for it, for up to {patience:.0f} s.")
                away = True
            if ended:
                return launcher.succeeded() or is_stopped
    finally:
        launcher.stop(PATIENCE if working else 0)


def _store_baselines(study: StoredStudy, prepared: Prepared) -> None:
    with contextlib.suppress(AutoMLError):  # the next run tries again
        store_baselines(study, prepared)


def _finishing_seconds(timeout: float, prepared: Prepared) -> float:
    """Kept back for choosing the final model and scoring it."""
    data = prepared.definition
    predicting = data.test_rows * data.traits.seconds_to_score(data.shape)
    return min(1.5 + min(0.02 * timeout, 40) + predicting, timeout / 4)
