"""Run the same workers on a Dask cluster: one long task on each of its worker processes."""

import contextlib
import logging
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import distributed

from automl.errors import AutoMLError, InputError
from automl.search.job import Job

_POLL_SECONDS = 0.25
_CONNECT_SECONDS = 10
_EMPTY_SECONDS = 600  # of a cluster with no worker at all
_STOP_SECONDS = 6


def connect(address: str) -> distributed.Client:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({type(error).__name__}). Check --cluster.") from None


def run_on_cluster(job: Job, address: str, told_to_stop: Callable[[], bool]) -> None:
    """Workers that join get a task, and those that die are forgotten: the database hands their trials on."""
    with connect(address) as client:
        stop = distributed.Event(f"automl-stop-{uuid.uuid4()}", client)
        tasks: dict[str, distributed.Future] = {}
        occupied = time.monotonic()
        try:
            while not told_to_stop() and job.seconds_left() > 0:
                present = client.nthreads()
                occupied = time.monotonic() if present else occupied
                if time.monotonic() - occupied > _EMPTY_SECONDS:
                    raise AutoMLError(f"The cluster at {address} has had no worker for {_EMPTY_SECONDS} s. Start some.")
                for worker, task in list(tasks.items()):
                    if worker not in present or task.status in ("cancelled", "lost"):
                        tasks.pop(worker).cancel()
                for worker in present.keys() - tasks.keys():
                    with contextlib.suppress(OSError, TimeoutError):  # it died while it was sent the data
                        sent = client.scatter([job], workers=[worker], hash=False, timeout=2)[0]
                        arguments = (sent, job.seconds_left(), present[worker], stop.name)
                        tasks[worker] = client.submit(_work, *arguments, workers=[worker], pure=False)
                if any(_ran_out_of_work(task) for task in tasks.values()):
                    break
                time.sleep(_POLL_SECONDS)
        finally:
            if job.seconds_left() > 0:
                stop.set()
            limit = time.monotonic() + _STOP_SECONDS + (0 if told_to_stop() else (job.seconds or 0) / 30)
            while time.monotonic() < limit and not all(task.done() for task in tasks.values()):
                time.sleep(0.05)
            stop.set()


def _ran_out_of_work(task: distributed.Future) -> bool:
    try:
        if task.status in ("finished", "error"):
            task.result(timeout=5)
            return True
    except (distributed.KilledWorker, distributed.CancelledError, TimeoutError):
        pass
    except ImportError as error:
        raise InputError(f"A Dask worker lacks a package ({error}). Install automl on every worker.") from None
    return False


def _work(job: Job, seconds_left: float, threads: int, stop_name: str) -> None:
    """Runs on a Dask worker, whose clock may differ from ours."""
    job = replace(job, deadline=job.deadline and time.time() + seconds_left)
    from automl.workers.worker import use_threads, work

    use_threads(threads)
    host: Any = distributed.get_worker()
    key, stop, checked, stopping = host.get_current_task(), distributed.Event(stop_name), 0.0, False

    def told_to_stop() -> bool:
        nonlocal checked, stopping
        if not stopping and time.monotonic() - checked > 0.5:
            # Dask cancels the tasks of a client that died, but lets their threads run on.
            task = host.state.tasks.get(key)
            checked, stopping = time.monotonic(), task is None or task.state == "cancelled" or stop.is_set()
        return stopping

    study = job.open_study()
    try:
        work(job, study, told_to_stop)
    finally:
        study.database.close()
