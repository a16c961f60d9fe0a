"""The process that starts and replaces workers, and then stores the final model.

It imports TensorFlow once, while its parent is still reading the data, and runs no operation before
it forks. So a worker starts in a moment, whatever the parent is: a notebook, or a script without a
`__main__` guard. Its standard input brings the order, and its end means that the parent is gone.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
import warnings
from multiprocessing.connection import Connection, wait

import threadpoolctl

from automl.errors import AutoMLError, StorageUnavailable
from automl.final.finish import finish
from automl.search.job import Job
from automl.store.leases import reap
from automl.workers import transfer
from automl.workers.machine import usable_cores, visible_gpus
from automl.workers.order import Order
from automl.workers.worker import use_threads, work

_STOP_SECONDS = 8  # for a worker to save its checkpoint, before it is killed
_QUICK_DEATHS = 25
# A worker keeps some memory for every new shape of network, despite `clear_session`. Past this it is replaced.
_MAX_GROWTH = 300 * 2**20

_stop = threading.Event()


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a user's `build` prints is no result
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGTERM, lambda *_: _stop.set())
    try:
        order: Order = transfer.receive(sys.stdin.buffer)  # type: ignore[arg-type]
    except (EOFError, pickle.UnpicklingError):
        return
    gc.freeze()  # later collections skip TensorFlow's millions of objects, and leave shared pages alone
    gc.enable()
    error = None
    try:
        try:
            _train(order)
        finally:  # trials that finished before a failure still deserve their result
            if not _parent_is_gone() and not isinstance(sys.exception(), StorageUnavailable):
                study = order.job.open_study()
                study.write(lambda connection: reap(study, connection))
                finish(study, order.job.data, order.test)
    except Exception as caught:
        error = _reportable(order.job, caught)
    if not _parent_is_gone():
        pickle.dump(error, replies)
        replies.flush()


def _train(order: Order) -> None:
    def told_to_stop() -> bool:
        return _stop.is_set() or _parent_is_gone()

    if order.cluster and order.workers:
        from automl.workers.cluster import run_on_cluster

        run_on_cluster(order.job, order.cluster, told_to_stop)
        return
    workers = {slot: _Worker(order, slot) for slot in range(order.workers)}
    try:
        while workers and not told_to_stop():
            wait([worker.process.sentinel for worker in workers.values()], 0.1)
            for slot, worker in list(workers.items()):
                if not worker.process.is_alive():
                    del workers[slot]
                    if not worker.finished() and not told_to_stop():
                        workers[slot] = _Worker(order, slot, worker)
    finally:
        limit = time.monotonic() + _STOP_SECONDS
        for worker in workers.values():
            worker.process.terminate()
        for worker in workers.values():
            worker.process.join(max(0, limit - time.monotonic()))
            worker.process.kill()
            worker.process.join()


class _Worker:
    def __init__(self, order: Order, slot: int, predecessor: "_Worker | None" = None) -> None:
        self.started = time.monotonic()
        self.quick_deaths: int = 0
        if predecessor and self.started - predecessor.started < 1:
            self.quick_deaths = predecessor.quick_deaths + 1
        if self.quick_deaths >= _QUICK_DEATHS:
            raise AutoMLError("Workers keep dying as they start, most likely for lack of memory. Lower --workers.")
        self._outcome, sender = multiprocessing.Pipe(duplex=False)
        self.process = multiprocessing.get_context("fork").Process(
            target=_work, args=(order, slot, os.getpid(), sender)
        )
        self.process.start()
        sender.close()

    def finished(self) -> bool:
        """Whether it ran out of work, and was not killed, stopped or retired. Raises the error that ended it."""
        try:
            outcome = self._outcome.recv()
        except EOFError:
            return False
        if isinstance(outcome, Exception):
            raise outcome
        return bool(outcome)


def _work(order: Order, slot: int, supervisor: int, outcome: Connection) -> None:
    if gpus := visible_gpus():
        os.environ["CUDA_VISIBLE_DEVICES"] = gpus[slot % len(gpus)]
    use_threads(max(1, usable_cores() // order.workers))
    threadpoolctl.threadpool_limits(1)
    try:
        threading.Thread(target=_watch, args=(supervisor,), daemon=True).start()
        study = order.job.open_study(_stop.is_set)
        outcome.send(work(order.job, study, _stop.is_set, _MAX_GROWTH) and not _stop.is_set())
    except Exception as error:
        outcome.send(False if _stop.is_set() else _reportable(order.job, error))


def _watch(supervisor: int) -> None:
    """Stop when told to or orphaned, even in the middle of an outage or a long operation."""
    while not _stop.is_set() and os.getppid() == supervisor:
        time.sleep(0.1)
    _stop.set()
    time.sleep(_STOP_SECONDS)
    os._exit(1)


def _parent_is_gone() -> bool:
    return bool(wait([sys.stdin.fileno()], 0))  # nothing follows the order but the end of the pipe


def _reportable(job: Job, error: Exception) -> AutoMLError:
    if isinstance(error, AutoMLError):
        return error
    return AutoMLError(job.address.scrub("".join(traceback.format_exception(error)))[-4000:])
