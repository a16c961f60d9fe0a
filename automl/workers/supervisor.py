"""The process that starts and replaces workers, and then stores the final model. Or it stands by for the queue.

It imports TensorFlow once, while its parent is still reading the data, and runs no operation before
it forks. So a worker starts in a moment, whatever the parent is: a notebook, or a script without a
`__main__` guard. Its standard input brings the order, and its end means that the parent is gone.
"""

import contextlib
import gc
import os
import pickle
import signal
import sys
import time
import warnings
from multiprocessing.connection import wait

from automl import machine
from automl.errors import AutoMLError, StorageUnavailable
from automl.final.finish import finish
from automl.networks.runtime import tf
from automl.store.address import Address
from automl.store.study import StoredStudy
from automl.store.work.leases import MAX_DEATHS, reap
from automl.store.work.presence import Presence
from automl.workers import transfer
from automl.workers.child import Child, Killed, end_all, on_study, reportable, stop
from automl.workers.order import Order, Standby
from automl.workers.refitting import InChildren, finish_and_refit
from automl.workers.standing.crew import stand_by
from automl.workers.worker import MAX_GROWTH, work

_QUICK_DEATHS = 4 * MAX_DEATHS  # so that three deadly trials in a row end the run first, with their own message


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a user's `build` prints is no result
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    try:
        order: Order | Standby = transfer.receive(sys.stdin.buffer)  # type: ignore[arg-type]
    except EOFError, pickle.UnpicklingError:
        return
    gc.freeze()  # later collections skip TensorFlow's millions of objects, and leave shared pages alone
    gc.enable()
    error = None
    try:
        if isinstance(order, Standby):
            stand_by(order, machine.slots(order.workers, None, _usable_gpus(order.address)), _told_to_stop)
        else:
            _supervise(order)
    except Exception as caught:
        error = reportable(order.address, caught)
    if not _parent_is_gone():
        pickle.dump(error, replies)
        replies.flush()


def _supervise(order: Order) -> None:
    slots = machine.slots(order.workers, order.job.trials, _usable_gpus(order.address))
    try:
        if order.trains and order.cluster:
            from automl.workers.cluster import run_on_cluster

            run_on_cluster(order.job, order.cluster, order.workers, _told_to_stop)
        elif order.trains:
            _train(order, slots)
    finally:  # trials that finished before a failure still deserve their result
        if not _parent_is_gone() and not isinstance(sys.exception(), StorageUnavailable):
            with order.job.opened() as study:
                study.write(lambda connection: reap(study, connection))
                if order.all_rows is None:
                    finish(study, order.job.data, order.test)
            if order.all_rows:
                finish_and_refit(order, order.all_rows, InChildren(order.job, slots, _told_to_stop))


def _train(order: Order, slots: list[machine.Slot]) -> None:
    def train(study: StoredStudy) -> bool:
        with Presence(study) as presence:
            return work(order.job, presence, stop.is_set, MAX_GROWTH) and not stop.is_set()

    def start(index: int) -> Child:
        return Child(order.address, on_study(order.job, train), *slots[index])

    workers = {index: start(index) for index in range(len(slots))}
    quick_deaths = dict.fromkeys(workers, 0)
    try:
        while workers and not _told_to_stop():
            ended = wait([worker.pipe for worker in workers.values()], 0.1)
            for index in [index for index, worker in workers.items() if worker.pipe in ended]:
                worker = workers.pop(index)
                if _ran_out_of_work(worker) or _told_to_stop():
                    continue
                quick_deaths[index] = quick_deaths[index] + 1 if time.monotonic() - worker.started < 1 else 0
                if quick_deaths[index] >= _QUICK_DEATHS:
                    raise AutoMLError(
                        "Workers keep dying as they start, most likely for lack of memory. Lower --workers."
                    )
                workers[index] = start(index)
    finally:
        end_all(list(workers.values()))


def _ran_out_of_work(worker: Child) -> bool:
    """False when it was killed, stopped or retired. Raises the error that ended it."""
    with contextlib.suppress(Killed):
        return worker.outcome()
    return False


def _usable_gpus(address: Address) -> list[str]:
    """A device counts only if TensorFlow can use it. A child asks, since asking starts CUDA, which no fork survives."""
    gpus = machine.visible_gpus()
    if not gpus:
        return []
    with contextlib.suppress(Killed):
        return gpus[: Child(address, lambda: len(tf.config.list_physical_devices("GPU")), 1).outcome()]
    return []


def _told_to_stop() -> bool:
    return stop.is_set() or _parent_is_gone()


def _parent_is_gone() -> bool:
    return bool(wait([sys.stdin.fileno()], 0))  # nothing follows the order but the end of the pipe
