"""How many trials a second one Postgres database takes, from workers whose trials only sleep.

All else is real: a process for each worker, its heartbeat, sampling, the lease, ten reports with their pruning checks,
a stored model of half a megabyte, and the blend.
"""

import argparse
import contextlib
import gc
import multiprocessing
import sys
import time

import numpy as np
import optuna
import psutil
import threadpoolctl
from command import ROOT
from optuna.trial import TrialState

sys.path.append(str(ROOT))  # last, so that automl itself is the installed one

import automl
from automl.data.dataset import Prepared
from automl.search.pruning import stored_pruning
from automl.spec.settings import Budget
from automl.store.artifacts import Validation
from automl.store.records import Effort, Record
from automl.store.work.leases import Model
from automl.store.work.presence import Presence
from automl.training.loop import Progress
from automl.workers import worker
from automl.workers.order import order_for
from tests.support import Postgres, customers, opened

REPORTS = 10
MODEL = np.random.default_rng(0).bytes(2**19)


def sleeping_trial(seconds):
    def run_trial(job, lease, params, told_to_stop):
        """Its score is drawn at random, and it is never pruned."""
        random, answers = np.random.default_rng(lease.trial.number), job.data.validation_answers
        outputs = np.float32(np.eye(2)[answers] + random.normal(0, random.uniform(0.5, 1), (len(answers), 2)))
        value = float(np.logaddexp(0, (1 - 2 * answers) * (outputs[:, 1] - outputs[:, 0])).mean())
        pruning = stored_pruning(lease, REPORTS)
        pruning.set_model(argparse.Namespace(stop_training=False))
        for epoch in range(REPORTS):
            time.sleep(seconds / REPORTS * random.uniform(0.5, 1.5))
            with contextlib.suppress(optuna.TrialPruned):
                pruning.on_epoch_end(epoch, {"val_log_loss": value})
        record = Record(effort=Effort(seconds, REPORTS, REPORTS), scores={"log_loss": value})
        model = Model(value, Record.of(lease.trial).parameters, MODEL, Validation(outputs, {}).to_bytes())
        lease.finish(TrialState.COMPLETE, value, record, model)
        return Progress(seconds=seconds)

    return run_trial


def work(job, seconds):
    threadpoolctl.threadpool_limits(1)
    worker.run_trial = sleeping_trial(seconds)
    with job.opened() as study, Presence(study) as presence:
        worker.work(job, presence, lambda: False)


def processor_seconds(processes):
    """With those of their children that have ended."""
    total = 0.0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def measure(postgres, count, sleep, counted):
    storage = postgres.new_database()
    automl.submit("s", customers(), target="churn", trials=10**6, storage=storage)
    with opened("s", storage) as study:
        prepared = Prepared.from_bytes(study.artifact("data"), study.definition.data)
        job = order_for(study, prepared, Budget(trials=10**6), time.time(), 0).job
    server = psutil.Process(int((postgres.folder / "data/postmaster.pid").read_text().split()[0]))
    gc.freeze()
    children = [multiprocessing.get_context("fork").Process(target=work, args=(job, sleep)) for _ in range(count)]

    def counters():
        ours = processor_seconds(psutil.Process(child.pid) for child in children)
        return np.array([time.time(), ours, processor_seconds([server, *server.children()])])

    try:
        for child in children:
            child.start()
            time.sleep(sleep / count)  # or they would end in waves, and the count would depend on where it starts
        time.sleep(30 + sleep)
        first = counters()
        time.sleep(counted)
        last = counters()
        assert all(child.is_alive() for child in children)
    finally:
        for child in multiprocessing.active_children():
            child.kill()
        for child in multiprocessing.active_children():
            child.join()
    with opened("s", storage) as study:
        trials = study.trials()
    assert not any(trial.state == TrialState.FAIL for trial in trials)
    ends = [trial.datetime_complete.timestamp() for trial in trials if trial.datetime_complete]
    done = sum(first[0] < end <= last[0] for end in ends)
    seconds, ours, theirs = (last - first) / max(1, done)
    print(
        f"{count} workers, {sleep:g} s a trial: {1 / seconds:.1f} trials a second, of {count / sleep:g} at most. "
        f"Processor time for each: {1e3 * ours:.0f} ms in workers, {1e3 * theirs:.0f} ms in Postgres",
        flush=True,
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("workers", nargs="*", type=int, default=[4, 32, 256])
parser.add_argument("--seconds", type=float, default=60, help="of counting")
arguments, postgres = parser.parse_args(), Postgres()
try:
    (postgres.folder / "data/postgresql.auto.conf").write_text(f"max_connections = {2 * max(arguments.workers) + 10}\n")
    postgres.control("restart")
    for workers in arguments.workers:
        for seconds in sorted({1, workers / 4}):  # as fast as they can, and at the pace of four such workers
            measure(postgres, workers, seconds, arguments.seconds)
finally:
    postgres.remove()
