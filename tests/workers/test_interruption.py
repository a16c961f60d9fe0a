"""Signals, kills, outages and clusters, with real processes."""

import contextlib
import signal
import sys

import numpy as np
import psutil
import pytest
from optuna.trial import TrialState

import automl
from automl.store import schema
from tests.support import assert_whole, customers, free_port, has_checkpoint, opened, rows_of, run, started, wait_for

LONG = """target = "churn"
data = "t.csv"
patience = 0
folds = 2
pruner = "none"
[space]
epochs = {}
width = 32
depth = 2
dropout = 0.1
learning_rate = 0.0002
batch_size = 16
"""
OFTEN = {"AUTOML_CHECKPOINT_SECONDS": "0.2"}


def study_in(folder, epochs):
    folder.mkdir(exist_ok=True)
    customers(2000).drop(columns="spend").to_csv(folder / "t.csv", index=False)
    (folder / "long.toml").write_text(LONG.format(epochs))
    return folder


def states(storage):
    with opened("long", storage) as study:
        return [trial.state for trial in study.trials()]


def checkpoint(storage):
    return {row.artifact for row in rows_of("long", storage, schema.artifacts) if row.kind == "checkpoint"}


def busy_pids(storage):
    holders = {lease.worker for lease in rows_of("long", storage, schema.leases)}
    return [row.pid for row in rows_of("long", storage, schema.workers) if row.worker in holders]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_trial_resumed_elsewhere_ends_with_the_weights_of_an_uninterrupted_one(tmp_path, postgres):
    here, there, storage = study_in(tmp_path / "here", 120), study_in(tmp_path / "there", 120), postgres.new_database()
    environment = OFTEN | {"AUTOML_STORAGE": storage.replace("postgresql:", "postgres:")}
    with started(here, "optimize", "--study", "long.toml", "--trials", 1, env=environment) as process:
        wait_for(lambda: has_checkpoint("long", storage))
        family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
        assert not any(postgres.password in " ".join(member.cmdline()) for member in family)
        for member in family:
            member.kill()
    assert states(storage) == [TrialState.RUNNING]
    (here / "t.csv").unlink()
    assert "--data" in run(there, "optimize", "--study", "long", env=environment, status=2).stderr
    ended = run(there, "optimize", "--study", "long", "--data", "t.csv", "--storage", storage)
    assert postgres.password not in ended.stdout + ended.stderr + str(rows_of("long", storage, schema.studies))
    assert_whole("long", storage, 1)

    whole = automl.optimize(there / "long.toml", trials=1, storage=f"sqlite:///{tmp_path}/whole.db")
    resumed = automl.open_study("long", storage)
    assert resumed.study.trials[0].intermediate_values == whole.study.trials[0].intermediate_values
    for found, expected in zip(resumed.models[0].get_weights(), whole.models[0].get_weights(), strict=True):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signal_to_the_command_checkpoints_its_trials_and_leaves_no_process(sent, status, tmp_path):
    storage = f"sqlite:///{tmp_path}/storage/automl.db"
    words = ("optimize", "--study", "long.toml", "--workers", 2)
    with started(study_in(tmp_path, 90_000), *words, env={"AUTOML_CHECKPOINT_SECONDS": "9999"}) as process:
        wait_for(lambda: states(storage) == [TrialState.RUNNING] * 2)
        assert "automl stop" in run(tmp_path, "delete", "--study", "long", "--yes", status=2).stderr
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(sent)
        assert process.wait(60) == status
        wait_for(lambda: all(map(has_ended, children)), 60)
        assert "Traceback" not in process.output()
    assert states(storage) == [TrialState.WAITING] * 2
    assert len(checkpoint(storage)) == 2
    assert automl.list_studies(storage)[0]["state"] == "stopped"


def test_a_run_outlasts_a_killed_worker_a_frozen_one_and_a_database_crash(tmp_path, postgres):
    storage = postgres.new_database()
    words = ("optimize", "--study", "long.toml", "--trials", 4, "--workers", 2, "--store-data", "--storage", storage)
    with started(study_in(tmp_path, 150), *words, env=OFTEN | {"AUTOML_GRACE_SECONDS": "4"}) as process:
        wait_for(lambda: len(checkpoint(storage)) == 2)
        killed, frozen = map(psutil.Process, busy_pids(storage))
        killed.kill()
        frozen.suspend()
        try:
            wait_for(lambda: frozen.pid not in busy_pids(storage))
            assert frozen.is_running(), process.output()
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                frozen.resume()
        postgres.control("crash")
        try:
            wait_for(lambda: "does not answer" in process.output())
        finally:
            postgres.control("start")
        assert process.wait(200) == 0, process.output()
    assert_whole("long", storage, 4)

    (tmp_path / "t.csv").unlink()
    run(tmp_path, "optimize", "--study", "long", "--trials", 5, "--storage", storage)
    assert_whole("long", storage, 5)


def test_a_dask_cluster_loses_nothing_when_a_worker_is_killed(tmp_path, postgres):
    storage, address = postgres.new_database(), f"tcp://127.0.0.1:{free_port()}"
    dask, local = (
        [sys.executable, "-m", "dask"],
        ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
    )
    worker = ("worker", address, "--nthreads", 1, "--no-nanny", *local)
    words = ("optimize", "--study", "long.toml", "--trials", 3, "--cluster", address, "--storage", storage)
    with (
        started(tmp_path, "scheduler", "--port", address.rpartition(":")[2], *local, command=dask) as scheduler,
        started(tmp_path, *worker, command=dask) as first,
        started(tmp_path, *worker, command=dask) as second,
        started(study_in(tmp_path, 80), *words, env=OFTEN) as process,
    ):
        wait_for(lambda: first.pid in busy_pids(storage) and has_checkpoint("long", storage))
        first.kill()
        assert process.wait(200) == 0, process.output()
        assert postgres.password not in "".join(each.output() for each in (scheduler, first, second, process))
    assert_whole("long", storage, 3)
    assert automl.open_study("long", storage).summary()["test"]["rows"] == 400


ADAPTIVE = """
import sys, time, distributed
if __name__ == "__main__":
    options = {"host": "127.0.0.1", "scheduler_port": int(sys.argv[1]), "dashboard_address": None}
    always_grown = "import automl.workers.worker as worker; worker.MAX_GROWTH = -1"
    with distributed.LocalCluster(n_workers=0, threads_per_worker=1, preload=always_grown, **options) as cluster:
        cluster.adapt(minimum=0, maximum=1)
        print("ready", flush=True)
        time.sleep(400)
"""


def test_an_adaptive_cluster_starts_a_worker_and_replaces_it_when_its_memory_has_grown(tmp_path, postgres):
    storage, port = postgres.new_database(), free_port()
    (study_in(tmp_path, 30) / "cluster.py").write_text(ADAPTIVE)
    words = ("optimize", "--study", "long.toml", "--trials", 2, "--cluster", f"tcp://127.0.0.1:{port}")
    with started(tmp_path, "cluster.py", port, command=[sys.executable]) as cluster:
        wait_for(lambda: "ready" in cluster.output())
        with started(tmp_path, *words, "--storage", storage) as process:
            (first,) = wait_for(lambda: busy_pids(storage))
            assert wait_for(lambda: set(busy_pids(storage)) - {first})
            assert process.wait(200) == 0, process.output()
    assert_whole("long", storage, 2)
