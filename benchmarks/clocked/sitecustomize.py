"""Count a worker's processor time by activity. `search.py` puts this folder on a command's PYTHONPATH."""

import functools
import json
import os
import sys
import threading
import time
from collections import Counter
from pathlib import Path

seconds, activities = Counter(), ["outside"]


def settle():
    """The time since the last change belongs to the innermost activity."""
    seconds[activities[-1]] += time.process_time() - seconds.total()


def clocked(function, activity):
    @functools.wraps(function)
    def run(*arguments, **named):
        if threading.current_thread() is not threading.main_thread():  # the heartbeat's
            return function(*arguments, **named)
        settle()
        activities.append(activity)
        try:
            return function(*arguments, **named)
        finally:
            settle()
            activities.pop()

    return run


def clock_graph(compiled, name, activity):
    """A graph is traced and optimised in its first call, so that is made apart, with as few rows as it takes."""
    method = getattr(compiled, name)

    def run(self, rows, *more):
        if not getattr(self, f"_{name}").experimental_get_tracing_count():
            least = (rows[:0], more[0][:0], 0) if more else (rows[:1],)
            clocked(method, "tracing")(self, *least)
        return clocked(method, activity)(self, rows, *more)

    setattr(compiled, name, run)


def clock_this_child():
    supervisor = sys.modules.get("automl.workers.supervisor")
    if supervisor is None:
        return
    from automl.networks import files
    from automl.search import trial
    from automl.search.planning.planner import Planner
    from automl.store.database import Database
    from automl.training.compiled import Compiled
    from automl.workers import worker

    clock_graph(Compiled, "train", "training steps")
    clock_graph(Compiled, "evaluate", "validation")
    for owner, name, activity in (
        (trial, "start_training", "building and saving networks"),
        (files, "to_bytes", "building and saving networks"),
        (Planner, "propose", "sampling"),
        (Database, "_retry", "storage"),
        (worker, "update_standing", "blending"),
    ):
        setattr(owner, name, clocked(getattr(owner, name), activity))

    def work(*arguments):
        try:
            return clocked(worker.work, "other work in trials")(*arguments)
        finally:
            with Path(os.environ["CLOCKED"]).open("a") as log:
                print(json.dumps({name: spent for name, spent in seconds.items() if name != "outside"}), file=log)

    supervisor.work = work


os.register_at_fork(after_in_child=clock_this_child)
