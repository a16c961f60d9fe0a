"""A function in a forked process of the supervisor, which stops when told to or orphaned."""

import multiprocessing
import os
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import threadpoolctl

from automl.errors import AutoMLError
from automl.search.job import Job
from automl.store.address import Address
from automl.store.study import StoredStudy
from automl.workers.worker import use_threads

STOP_SECONDS = 8  # to save a checkpoint, before it is killed

stop = threading.Event()  # set in whichever process gets SIGTERM


class Killed(Exception):
    """The process ended without an outcome."""


class Child:
    """The supervisor must have run no TensorFlow operation, and hold no connection to the database."""

    def __init__(self, address: Address, work: Callable[[], Any], threads: int, gpu: str | None = None) -> None:
        self.started = time.monotonic()
        self.pipe, sender = multiprocessing.Pipe(duplex=False)  # ready once it has ended
        arguments = (address, work, threads, gpu, os.getpid(), sender)
        self._process = multiprocessing.get_context("fork").Process(target=_run, args=arguments)
        self._process.start()
        sender.close()

    def outcome(self) -> Any:
        """Wait for what the function returns. Raises its error, or Killed."""
        try:
            outcome = self.pipe.recv()
        except EOFError, OSError:
            raise Killed from None
        finally:
            self._process.join(STOP_SECONDS)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def end(self, patience: float = 0) -> None:
        self._process.join(patience)
        self._process.kill()
        self._process.join()


def end_all(children: list[Child]) -> None:
    """They get time to save their checkpoints."""
    limit = time.monotonic() + STOP_SECONDS
    for child in children:
        child.ask_to_stop()
    for child in children:
        child.end(max(0, limit - time.monotonic()))


def on_study(job: Job, work: Callable[[StoredStudy], Any]) -> Callable[[], Any]:
    """Work for a child, which opens its own connections."""

    def run() -> Any:
        with job.opened(stop.is_set) as study:
            return work(study)

    return run


def reportable(address: Address, error: Exception) -> AutoMLError:
    """Without its causes, which some libraries would have pickled along, and which may not bear that."""
    if isinstance(error, AutoMLError):
        return type(error)(*error.args)
    return AutoMLError(address.scrub("".join(traceback.format_exception(error)))[-4000:])


def _run(
    address: Address, work: Callable[[], Any], threads: int, gpu: str | None, parent: int, sender: Connection
) -> None:
    stop.clear()  # a supervisor that was told to stop still forks children, to store the final model
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    use_threads(threads)
    threadpoolctl.threadpool_limits(1)
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()
    try:
        outcome = work()
    except Exception as error:
        if stop.is_set():
            return
        outcome = reportable(address, error)
    sender.send(outcome)


def _watch(parent: int) -> None:
    """Even in the middle of an outage or a long operation."""
    while not stop.is_set() and os.getppid() == parent:
        time.sleep(0.1)
    stop.set()
    time.sleep(STOP_SECONDS)
    os._exit(1)
