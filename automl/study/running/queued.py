"""The two ends of the queue: submit a study, and stand by as a worker."""

import math
import time
from collections.abc import Callable

from automl.errors import InputError
from automl.store.address import Address
from automl.store.database import Database
from automl.store.study import StoredStudy
from automl.store.work import queue
from automl.study.asking.request import Request
from automl.study.running.enqueued import check_enqueued
from automl.study.running.storing import Clock, Observer, embedded, store, store_data, understand
from automl.workers.launcher import PATIENCE, Launcher
from automl.workers.order import Standby

_RELAUNCH_SECONDS = 2
_NO_CODE = "code is never stored, so no other machine could train it. Use a .toml study file, or automl optimize."


def check_has_no_code(study: str) -> None:
    """Before the file is run."""
    if study.lower().endswith(".py"):
        raise InputError(f"{study} cannot be submitted: {_NO_CODE}")


def submit(request: Request, observer: Observer) -> StoredStudy | None:
    """Returns None for a dry run."""
    options = request.options
    _check_can_be_queued(request)
    clock = Clock(time.time(), observer)
    definition, prepared = understand(request, clock)
    if options.dry_run:
        return None
    study, prepared = store(request, definition, prepared)
    store_data(study, embedded(prepared, clock, math.inf))
    queue.submit(study, request.run.budget, options.workers, is_new_budget=options.budget is not None)
    return study


def stand_by(address: Address, workers: int | None, on_note: Callable[[str], None]) -> None:
    """Until a signal or an exception ends it. A worker may come before the first study, so it makes the tables."""
    database = Database.open(address, create=True)
    database.close()
    while True:
        launcher = Launcher()
        try:
            launcher.send(Standby(address, database.timing, workers))
            while not launcher.has_ended(60):
                pass
            if launcher.succeeded():
                return
        finally:
            launcher.stop(PATIENCE)
        on_note("The training process was killed. Starting another.")
        time.sleep(_RELAUNCH_SECONDS)


def _check_can_be_queued(request: Request) -> None:
    for option in ("cluster", "tensorboard"):
        if getattr(request.options, option):
            raise InputError(f"--{option} belongs to the machine that trains. Leave it out, or use automl optimize.")
    if request.own_parts:
        raise InputError(f"The {request.own_parts[0]} of {request.name!r} is a Python object, and {_NO_CODE}")
    if request.stored:
        if request.stored.definition.custom_build:
            raise InputError(f"{request.name!r} has a build() of its own, and {_NO_CODE}")
        if not request.options.dry_run:
            check_enqueued(request.stored)
