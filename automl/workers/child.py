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
from automl.store.study import StoredStudy
from automl.workers.worker import use_threads

STOP_SECONDS = 8  # to save a checkpoint, before it is killed

stop = threading.Event()  # set in whichever process gets SIGTERM


class Killed(Exception):
    """The process ended without an outcome."""


class Child:
    """The supervisor must have run no TensorFlow operation, and hold no connection to the database."""

    def __init__(self, job: Job, work: Callable[[StoredStudy], Any], threads: int, gpu: str | None = None) -> None:
        self.started = time.monotonic()
        self.pipe, sender = multiprocessing.Pipe(duplex=False)  # ready once it has ended
        arguments = (job, work, threads, gpu, os.getpid(), sender)
        self._process = multiprocessing.get_context("fork").Process(target=_run, args=arguments)
        self._process.start()
        sender.close()

    def outcome(self) -> Any:
        """Wait for what the function returns. Raises its error, or Killed."""
        try:
            outcome = self.pipe.recv()
        except (EOFError, OSError):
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


def reportable(job: Job, error: Exception) -> AutoMLError:
    if isinstance(error, AutoMLError):
        return error
    return AutoMLError(job.address.scrub("".join(traceback.format_exception(error)))[-4000:])


def _run(
    job: Job, work: Callable[[StoredStudy], Any], threads: int, gpu: str | None, parent: int, sender: Connection
) -> None:
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    use_threads(threads)
    threadpoolctl.threadpool_limits(1)
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()
    try:
        with job.opened(stop.is_set) as study:
            outcome = work(study)
    except Exception as error:
        if stop.is_set():
            return
        outcome = reportable(job, error)
    sender.send(outcome)


def _watch(parent: int) -> None:
    """Even in the middle of an outage or a long operation."""
    while not stop.is_set() and os.getppid() == parent:
        time.sleep(0.1)
    stop.set()
    time.sleep(STOP_SECONDS)
    os._exit(1)
