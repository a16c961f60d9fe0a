"""Run the same workers on a Dask cluster: one long task on each of its worker processes."""

import contextlib
import logging
import math
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import distributed

from automl.errors import AutoMLError, InputError
from automl.search.job import Job
from automl.store.work.presence import Presence

_POLL_SECONDS = 0.25
_CONNECT_SECONDS = 10
_EMPTY_SECONDS = 600  # of a cluster with no worker at all
_STOP_SECONDS = 6
_USUAL_WORKERS = 16  # that an adaptive cluster is asked for
_TASKS_PER_WORKER = 10  # Dask takes a new task for 0.5 s, and wants a thread for each 5 s of them


def connect(address: str) -> distributed.Client:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({type(error).__name__}). Check --cluster.") from None


def run_on_cluster(job: Job, address: str, wanted: int | None, told_to_stop: Callable[[], bool]) -> None:
    """Workers that join get a task, and those that die are forgotten: the database hands their trials on."""
    with connect(address) as client:
        stop = distributed.Event(f"automl-stop-{uuid.uuid4()}", client)
        tasks: dict[str, distributed.Future] = {}
        occupied = time.monotonic()
        demand = _demand(client, wanted or min(job.trials or _USUAL_WORKERS, _USUAL_WORKERS))
        try:
            while not told_to_stop() and job.seconds_left() > 0:
                present = client.nthreads()
                occupied = time.monotonic() if present else occupied
                if time.monotonic() - occupied > _EMPTY_SECONDS:
                    raise AutoMLError(f"The cluster at {address} has had no worker for {_EMPTY_SECONDS} s. Start some.")
                for worker, task in list(tasks.items()):
                    if worker not in present or task.status in ("cancelled", "lost"):
                        tasks.pop(worker).cancel()
                    elif _outcome(task) is False and job.seconds_left() > 0:  # its memory has grown
                        del tasks[worker], present[worker]
                        client.restart_workers([worker], raise_for_error=False)
                for worker in present.keys() - tasks.keys():
                    with contextlib.suppress(OSError, TimeoutError):  # it died while it was sent the data
                        sent = client.scatter([job], workers=[worker], hash=False, timeout=2)[0]
                        arguments = (sent, job.seconds_left(), present[worker], stop.name)
                        tasks[worker] = client.submit(_work, *arguments, workers=[worker], pure=False)
                if any(_outcome(task) for task in tasks.values()):
                    break
                time.sleep(_POLL_SECONDS)
        finally:
            client.cancel(demand)
            if job.seconds_left() > 0:
                stop.set()
            limit = time.monotonic() + _STOP_SECONDS + (0 if told_to_stop() else (job.seconds or 0) / 30)
            while time.monotonic() < limit and not all(task.done() for task in tasks.values()):
                time.sleep(0.05)
            stop.set()


def _demand(client: distributed.Client, workers: int) -> list[distributed.Future]:
    """An adaptive cluster grows only for tasks that wait. These need a resource that no worker has, so never run."""
    return client.map(abs, range(workers * _TASKS_PER_WORKER), resources={"automl-demand": 1}, pure=False)


def _outcome(task: distributed.Future) -> bool | None:
    """Whether it ran out of work. None while it runs, or when it died."""
    try:
        if task.status in ("finished", "error"):
            return task.result(timeout=5)
    except distributed.KilledWorker, distributed.CancelledError, TimeoutError:
        pass
    except ImportError as error:
        raise InputError(f"A Dask worker lacks a package ({error}). Install automl on every worker.") from None
    return None


def _work(job: Job, seconds_left: float, threads: int, stop_name: str) -> bool:
    """Runs on a Dask worker, whose clock may differ from ours."""
    job = replace(job, deadline=job.deadline and time.time() + seconds_left)
    from automl.workers.worker import MAX_GROWTH, use_threads, work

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

    with job.opened() as study, Presence(study) as presence:  # only a worker that has a nanny can be restarted
        return work(job, presence, told_to_stop, MAX_GROWTH if host.nanny else math.inf)
