"""Crowds, outages and a partition, with real processes and a real Postgres.

`partition` needs root, iproute2 and nftables.
All traffic stays on loopback or inside network namespaces that this script makes, and every wait is bounded.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import requests
from command import AUTOML, ROOT

sys.path.append(str(ROOT))  # last, so that automl itself is the installed one

import automl
from automl.store import schema
from tests.support import Postgres, assert_whole, customers, free_port, opened, rows_of, started, wait_for

STUDY = """source = "digits"
model = "dense"
patience = 0
[space]
width = {{low = 8, high = 64}}
depth = 2
batch_size = 32
epochs = {}
"""
OFTEN = {"AUTOML_CHECKPOINT_SECONDS": "0.2"}


def command(folder, storage, trials, epochs, *more):
    Path(folder, "s.toml").write_text(STUDY.format(epochs))
    return "optimize", "--study", "s.toml", "--storage", storage, "--trials", trials, *more


def finished(storage):
    with opened("s", storage) as study:
        return {trial.number: (trial.state, trial.value) for trial in study.trials() if trial.state.is_finished()}


def crowd(folder, postgres):
    """Four commands of four workers each start at once on an empty database, while the dashboard is polled."""
    for kind, storage in (("SQLite", f"sqlite:///{folder}/crowd.db"), ("Postgres", postgres.new_database())):
        with contextlib.ExitStack() as stack:
            words, port = command(folder, storage, 48, 20, "--workers", 4), free_port()
            runs = [stack.enter_context(started(folder, *words)) for _ in range(4)]
            wait_for(lambda storage=storage: finished(storage) is not None)
            dashboard = stack.enter_context(started(folder, "dashboard", "--storage", storage, "--port", port))
            wait_for(lambda dashboard=dashboard: "Showing" in dashboard.output())
            workers, polls, limit = set(), 0, time.monotonic() + 300
            while any(run.poll() is None for run in runs) and time.monotonic() < limit:
                requests.get(f"http://127.0.0.1:{port}/api/studies/1", timeout=60).raise_for_status()
                workers |= {lease.worker for lease in rows_of("s", storage, schema.leases)}
                polls += 1
                time.sleep(0.2)
            assert [run.poll() for run in runs] == [0] * 4, [run.output() for run in runs]
        assert_whole("s", storage, 48)
        print(
            f"{kind}: {len(workers)} workers ran exactly 48 different trials, under {polls} dashboard requests",
            flush=True,
        )


def outage(folder, postgres):
    storage = postgres.new_database()
    with started(folder, *command(folder, storage, 12, 100, "--workers", 2)) as run:
        before = wait_for(lambda: finished(storage))
        workers = {row.pid for row in rows_of("s", storage, schema.workers)}
        postgres.control("stop")
        time.sleep(70)
        assert all(map(psutil.pid_exists, workers))
        postgres.control("start")
        assert run.wait(300) == 0, run.output()
    assert before.items() <= finished(storage).items()
    assert_whole("s", storage, 12)
    print("70 s without the database: the same workers went on to exactly 12 trials", flush=True)


def partition(folder, postgres):
    """Two hosts, one in another time zone and cut off for 15 s, against a grace period of 6 s."""
    storage, tag = postgres.new_database(), os.getpid()
    hub, hosts = f"automl-{tag}-db", [f"automl-{tag}-{index}" for index in (1, 2)]

    def ip(words):
        subprocess.run(["ip", *words.split()], check=True)

    def inside(namespace, *words):
        return subprocess.run(
            ["ip", "netns", "exec", namespace, *map(str, words)], check=True, capture_output=True, text=True
        ).stdout

    def holders():
        query = "SELECT count(DISTINCT machine) FROM automl_leases JOIN automl_workers USING (worker)"
        with contextlib.suppress(subprocess.CalledProcessError):
            return int(inside(hub, "psql", storage, "-Atc", query))

    script, settings = ROOT / "storage/postgres.sh", postgres.folder / "data/postgresql.auto.conf"
    with contextlib.ExitStack() as stack:
        for namespace in (hub, *hosts):
            ip(f"netns add {namespace}")
            stack.callback(ip, f"netns delete {namespace}")
            ip(f"-n {namespace} link set lo up")
        for index, host in enumerate(hosts, 1):
            ip(f"-n {hub} link add to{index} type veth peer name eth0 netns {host}")
            for namespace, device, end in ((hub, f"to{index}", 1), (host, "eth0", 2)):
                ip(f"-n {namespace} address add 10.77.{index}.{end}/24 dev {device}")
                ip(f"-n {namespace} link set {device} up")
        postgres.control("stop")
        settings.write_text("listen_addresses = '127.0.0.1,10.77.1.1,10.77.2.1'\n")
        with (postgres.folder / "data/pg_hba.conf").open("a") as rules:
            rules.write("host all all 10.77.0.0/16 scram-sha-256\n")
        stack.callback(postgres.control, "start")
        stack.callback(settings.write_text, "")
        inside(hub, script, "start", postgres.folder)
        stack.callback(postgres.control, "stop")

        runs = []
        for index, (host, zone) in enumerate(zip(hosts, ("UTC", "Asia/Tokyo"), strict=True), 1):
            words = command(
                folder, storage.replace("127.0.0.1", f"10.77.{index}.1"), 16, 300, "--workers", 1, "--pruner", "none"
            )
            own_name = ["ip", "netns", "exec", host, "unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', host]
            environment = OFTEN | {"TZ": zone, "PGTZ": zone, "AUTOML_GRACE_SECONDS": "6"}
            runs.append(stack.enter_context(started(folder, *words, env=environment, command=own_name + AUTOML)))
        wait_for(lambda: holders() == 2)
        inside(hub, "nft", "add table inet cut; add chain inet cut in { type filter hook input priority 0; }")
        inside(hub, "nft", "add rule inet cut in iifname to2 drop")
        cut = time.monotonic()
        wait_for(lambda: holders() == 1, 30)
        handed_on = time.monotonic() - cut
        time.sleep(max(0, 15 - handed_on))
        inside(hub, "nft", "delete table inet cut")
        wait_for(lambda: holders() == 2, 60)
        assert [run.wait(300) for run in runs] == [0, 0], [run.output() for run in runs]
    assert_whole("s", storage, 16)
    print(
        f"Partition: the trial was handed on after {handed_on:.0f} s, the host rejoined, exactly 16 trials", flush=True
    )


def idle(folder, postgres):
    """A worker's processor time while it waits, and its memory over a hundred studies."""
    storage = postgres.new_database()
    options = {"target": "churn", "trials": 1, "folds": 1, "space": {"depth": 1, "width": 8, "epochs": 2}}
    with started(folder, "worker", "--storage", storage) as worker:
        wait_for(lambda: "Standing by" in worker.output())
        parent, memory = psutil.Process(worker.pid), []
        family = [parent, *parent.children()]
        before = sum(sum(member.cpu_times()[:2]) for member in family)
        time.sleep(30)
        share = (sum(sum(member.cpu_times()[:2]) for member in family) - before) / 30
        for batch in range(5):
            for run in [automl.submit(f"{batch}-{n}", customers(100), storage=storage, **options) for n in range(20)]:
                run.wait()
            memory.append(f"{sum(member.memory_info().rss for member in family) / 1e6:.0f}")
    print(f"Idle: {share:.1%} of one core. MB after each 20 studies: {', '.join(memory)}", flush=True)


CASES = {case.__name__: case for case in (crowd, outage, partition, idle)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="+", choices=CASES)
for case in parser.parse_args().cases:
    server = Postgres()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            CASES[case](scratch, server)
    finally:
        server.remove()
