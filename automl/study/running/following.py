"""Wait for a study that others train, or stop it. Both need the database alone."""

import time
from collections.abc import Callable

from automl.store.study import StoredStudy
from automl.store.work import queue, status
from automl.store.work.status import Status

_POLL_SECONDS = 0.5


def follow(study: StoredStudy, on_status: Callable[[Status], None] = lambda now: None) -> Status:
    """Until it is neither queued nor running."""
    while True:
        on_status(now := status.status_of(study))
        if now.has_ended:
            return now
        time.sleep(_POLL_SECONDS)


def stop(study: StoredStudy) -> Status:
    """Returns once every worker has let go."""
    if not status.status_of(study).has_ended:
        status.ask_to_stop(study)
    while (now := status.status_of(study)).state == "running" and not _is_asked_for(study):
        time.sleep(_POLL_SECONDS)
    return now


def _is_asked_for(study: StoredStudy) -> bool:
    entry = queue.entry_of(study)
    return entry is not None and entry.stage in ("submitted", "started")
