"""One worker's turn on a submitted study, in a process of its own: train it, or store its final model."""

import contextlib
import sys
import time
from collections.abc import Callable

from automl.data.dataset import Prepared
from automl.errors import AutoMLError, NewerFormat, StorageUnavailable
from automl.final.comparison import store_baselines
from automl.final.finish import finish
from automl.store.study import StoredStudy
from automl.store.work import queue
from automl.store.work.leases import reap
from automl.store.work.presence import Crowded, Presence
from automl.workers.child import reportable, stop
from automl.workers.order import order_for
from automl.workers.refitting import InThisProcess, finish_and_refit
from automl.workers.standing.sharing import most_workers
from automl.workers.worker import MAX_GROWTH, work

_NO_MODEL = "No trial completed within the budget, so there is no model. Submit it again with a larger one."
_NOT_ITS_FAULT = (StorageUnavailable, NewerFormat, OSError, ImportError)


def take_turn(study: StoredStudy, entry: queue.Entry, on_training: Callable[[], None]) -> None:
    """A failure of the study is recorded. One of this machine, or of the storage, is raised."""
    presence = Presence(study, "finishes", 1) if entry.owes_model else Presence(study, "trains", most_workers(entry))
    with contextlib.suppress(Crowded), presence:
        try:
            if entry.owes_model:
                _finish(presence, entry)
            else:
                _train(presence, entry, on_training)
        except _NOT_ITS_FAULT:
            raise
        except Exception as error:
            if not stop.is_set():
                fail(study, entry, str(reportable(study.database.address, error)))


def fail(study: StoredStudy, entry: queue.Entry, cause: str) -> None:
    (queue.end_finishing if entry.owes_model else queue.end_training)(study, entry.ticket, cause)


def say(text: str) -> None:
    """To the worker's log, whose loss is no reason to stop."""
    with contextlib.suppress(OSError):
        print(text, file=sys.stderr, flush=True)


def _train(presence: Presence, entry: queue.Entry, on_training: Callable[[], None]) -> None:
    study = presence.study
    began = time.time() - _counted_seconds(study)
    job = order_for(study, _stored_data(study), entry.budget, began, entry.earlier_trials).job
    on_training()
    if not work(job, presence, stop.is_set, MAX_GROWTH) or stop.is_set():
        return
    # An outage uses up this worker's time and not the study's, whose rest is then left to the next turn.
    uncounted = time.time() - began - _counted_seconds(study)
    if not entry.timeout or uncounted < 1:
        queue.end_training(study, entry.ticket)


def _finish(presence: Presence, entry: queue.Entry) -> None:
    study = presence.study

    def is_called_off() -> bool:
        now = queue.entry_of(study)
        return now is None or now.ticket != entry.ticket or now.stage == "stopped"

    study.write(lambda connection: reap(study, connection, presence))
    if not study.kept_models():
        queue.end_finishing(study, entry.ticket, None if is_called_off() else _NO_MODEL)
        return
    prepared = _stored_data(study)
    order = order_for(study, prepared, entry.budget, time.time() - entry.seconds, entry.earlier_trials)
    if order.all_rows:
        finish_and_refit(order, order.all_rows, InThisProcess(study, is_called_off))
    else:
        finish(study, prepared.dataset, prepared.test)
    try:
        store_baselines(study, prepared)
    except _NOT_ITS_FAULT:
        raise
    except Exception as error:  # the model is none the worse for it
        say(f"{study.name!r} gets no baselines: {error!r}")
    queue.end_finishing(study, entry.ticket)


def _counted_seconds(study: StoredStudy) -> float:
    """Up to this moment, for a worker that is present."""
    study.write(lambda connection: queue.count_time(study, connection, was_trained=True))
    entry = queue.entry_of(study)
    return entry.seconds if entry else 0.0


def _stored_data(study: StoredStudy) -> Prepared:
    content = study.artifact("data")
    if content is None:
        raise AutoMLError("Its data is not stored. Submit it again with --data.")
    return Prepared.from_bytes(content, study.definition.data)
