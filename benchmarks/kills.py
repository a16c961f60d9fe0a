"""A thousand SIGKILLs at seeded moments, with crashes of Postgres among them. Nothing finished may change or vanish.

Each study runs to its end under fire. It must then have exactly its budget, and a final model that predicts.
"""

import argparse
import contextlib
import itertools
import multiprocessing
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
from command import ROOT

sys.path.append(str(ROOT))  # last, so that automl itself is the installed one

import automl
from automl.data.dataset import Prepared
from automl.errors import InputError
from tests import contents
from tests.migrations.old import version_1_database, versions, write_something
from tests.support import Postgres, assert_whole, customers, opened, run, started

OFTEN = {"AUTOML_CHECKPOINT_SECONDS": "0.2"}
GAP = 1.2  # the most seconds between two moments
BUDGET = 12
TABLE = """data = "t.csv"
target = "churn"
drop = "spend"
patience = 0
folds = {folds}
{more}
[space]
width = {{low = 8, high = 64}}
batch_size = 16
epochs = 30
"""


class Fire:
    def __init__(self, postgres, seed):
        self.postgres, self.chance, self.counts, self._seen = postgres, random.Random(seed), Counter(), {}

    @property
    def kills(self):
        return sum(count for name, count in self.counts.items() if name.startswith("kills"))

    def strike(self, process):
        """Mostly one of its workers, if it has any. Else its launcher, the command alone, or all of them."""
        with contextlib.suppress(psutil.NoSuchProcess):
            command = psutil.Process(process.pid)
            launchers, below = command.children(), command.children(recursive=True)
            workers = [each for each in below if each not in launchers]
            victims = {
                "a worker": self.chance.sample(workers, min(1, len(workers))),
                "a launcher": launchers,
                "a command": [command],
                "a command and all below it": [command, *below],
            }
            (kind,) = self.chance.choices(list(victims), (91, 3, 3, 3))
            self.kill(kind, victims[kind])

    def kill(self, kind, victims):
        killed = 0
        for victim in victims:
            with contextlib.suppress(psutil.NoSuchProcess):
                if victim.status() != psutil.STATUS_ZOMBIE:
                    victim.kill()
                    killed = 1
        self.counts[f"kills of {kind}"] += killed

    def pause(self, storage):
        """Now and then, Postgres crashes in it."""
        time.sleep(self.chance.uniform(0, GAP))
        if storage.startswith("postgres") and self.chance.random() < 1 / 40:
            self.crash()

    def crash(self):
        self.postgres.control("crash")
        self.postgres.control("start")
        self.counts["crashes of Postgres"] += 1

    def watch(self, name, storage):
        before = self._seen.setdefault((name, storage), {})
        with contextlib.suppress(InputError), opened(name, storage) as study:  # it is not there yet
            now = {each.number: (each.state, each.value) for each in study.trials() if each.state.is_finished()}
            assert before.items() <= now.items(), (name, before, now)
            before.update(now)

    def check(self, name, storage, budget, rows):
        self.watch(name, storage)
        found = automl.open_study(name, storage)
        causes = [trial.user_attrs["error"] for trial in found.study.trials if "error" in trial.user_attrs]
        assert all(cause.startswith("Its worker died") for cause in causes), causes
        assert_whole(name, storage, budget, failed=len(causes))
        assert found.summary()["state"] == "done" and found.summary()["test"], found.summary()
        assert len(found.predictor.predict(rows))
        self.counts.update({"studies": 1, "trials": budget, "trials given up": len(causes)})


def has_succeeded(process):
    """False when it was killed, or began while Postgres was down."""
    status = process.wait()
    assert status <= 0 or "Cannot use the storage" in process.output(), process.output()
    return status == 0


def table_study(folder, number):
    """Every third is split by time, and so trains its final model again."""
    customers(600).to_csv(Path(folder, "t.csv"), index=False)
    by_time = number % 3 == 2
    Path(folder, "t.toml").write_text(TABLE.format(folds=1 if by_time else 2, more='time = "joined"' * by_time))
    return "--study", "t.toml", "--name", f"s{number}", "--seed", number, "--trials", BUDGET


def optimize(folder, fire, kills):
    """On a new database each time: Postgres twice, and then SQLite twice."""
    for number in itertools.takewhile(lambda _: fire.kills < kills, itertools.count()):
        storage = fire.postgres.new_database() if number % 4 < 2 else f"sqlite:///{folder}/{number}.db"
        words = ("optimize", *table_study(folder, number), "--workers", 2, "--storage", storage)
        while True:
            with started(folder, *words, env=OFTEN) as command:
                while command.poll() is None:
                    fire.watch(f"s{number}", storage)
                    fire.strike(command)
                    fire.pause(storage)
                if has_succeeded(command):
                    break
        fire.check(f"s{number}", storage, BUDGET, customers(5))


def queue(folder, fire, kills):
    """Two standing workers, with two studies open at a time. A `submit` is killed as often as not."""
    storage, numbers, waiting = fire.postgres.new_database(), itertools.count(), set()
    with contextlib.ExitStack() as stack:

        def start():
            return stack.enter_context(started(folder, "worker", "--workers", 1, "--storage", storage, env=OFTEN))

        workers = [start(), start()]
        while waiting or fire.kills < kills:
            if len(waiting) < 2 and fire.kills < kills:
                number = next(numbers)
                submit(folder, fire, (*table_study(folder, number), "--storage", storage))
                waiting.add(f"s{number}")
            fire.pause(storage)
            workers = [worker if worker.poll() is None or has_succeeded(worker) else start() for worker in workers]
            fire.strike(fire.chance.choice(workers))
            for listed in (each for each in automl.list_studies(storage) if each["study"] in waiting):
                fire.watch(listed["study"], storage)
                if "keeps being killed" in (listed["cause"] or ""):  # its trials are safe, and a user would go on
                    fire.counts["studies given up, and submitted again"] += 1
                    submit(folder, fire, ("--study", listed["study"], "--storage", storage))
                elif listed["state"] not in ("queued", "running"):
                    fire.check(listed["study"], storage, BUDGET, customers(5))
                    waiting.remove(listed["study"])


def submit(folder, fire, words, seconds=3, env=None):
    """Until one has not been killed. Each attempt may live a little longer."""
    for attempt in itertools.count():
        with started(folder, "submit", *words, env=env) as command:
            process = psutil.Process(command.pid)
            with contextlib.suppress(subprocess.TimeoutExpired):
                command.wait(fire.chance.uniform(0.5, seconds + attempt / 2))
            fire.kill("a submit", [process])
            if has_succeeded(command):
                return


def encoding(folder, fire, kills):
    """`submit` runs the real encoders. However often it is killed, it stores what an undisturbed one does."""
    storage = fire.postgres.new_database()
    contents.reviews(1500).to_csv(Path(folder, "reviews.csv"), index=False)
    photographs = contents.photographs(Path(folder, "photographs"), 40)
    sources = [("--data", "reviews.csv", "--target", "mood"), ("--data", photographs)]

    def stored(name):
        with opened(name, storage) as study:
            prepared = Prepared.from_bytes(study.artifact("data"), study.definition.data)
            assert study.definition.data.encoding.encoders
        return [getattr(part.inputs, "dense", part.inputs) for part in (prepared.dataset, prepared.test)]

    def command(name, source):
        shutil.rmtree(Path(folder, "cache"), ignore_errors=True)
        return "--study", name, *source, "--trials", 1, "--storage", storage

    cache, seconds = {"AUTOML_CACHE": str(Path(folder, "cache"))}, []
    for index, source in enumerate(sources):
        began = time.monotonic()
        run(folder, "submit", *command(f"calm{index}", source), env=cache)
        seconds.append(time.monotonic() - began)
    for number in itertools.takewhile(lambda _: fire.kills < kills, itertools.count()):
        submit(folder, fire, command(f"s{number}", sources[number % 2]), 0.7 * seconds[number % 2], cache)
        for found, expected in zip(stored(f"s{number}"), stored(f"calm{number % 2}"), strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-4)
        fire.counts["studies"] += 1


def migration(folder, fire, kills):
    """A process that has imported everything makes the first write to a database of version 1."""

    def attempt(storage, seconds):
        child = multiprocessing.get_context("fork").Process(target=write_something, args=(storage,))
        began = time.monotonic()
        child.start()
        child.join(seconds)
        fire.kill("a migration", [psutil.Process(child.pid)] if child.is_alive() else [])
        child.join()
        return time.monotonic() - began

    def shown(storage):
        return [automl.open_study(name, storage).trials().to_csv() for name in ("finished", "interrupted")]

    seconds = {}
    for number in itertools.takewhile(lambda _: fire.kills < kills, itertools.count()):
        storage = fire.postgres.new_database() if number % 2 else f"sqlite:///{folder}/{number}.db"
        before = shown(version_1_database(storage, Path(folder)))
        if number < 2:
            seconds[number] = attempt(storage, None)
            continue
        attempt(storage, fire.chance.uniform(0.3, 1) * seconds[number % 2])
        if number % 20 == 3:
            fire.crash()
        found = versions(storage)
        assert found in (([1], {1}), ([1, 2], {2})), found
        fire.counts["left at version 1" if found[1] == {1} else "left at version 2"] += 1
        write_something(storage)
        assert (shown(storage), versions(storage)) == (before, ([1, 2], {2}))


CASES = {optimize: 500, queue: 350, encoding: 50, migration: 100}  # with the least number of kills
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(case.__name__ for case in CASES))
parser.add_argument("--share", type=float, default=1, help="of the kills")
parser.add_argument("--seed", type=int, default=0)
given, server = parser.parse_args(), Postgres()
try:
    for case in (case for case in CASES if case.__name__ in given.cases or not given.cases):
        with tempfile.TemporaryDirectory() as scratch:
            case(scratch, shots := Fire(server, given.seed), given.share * CASES[case])
        counted = ", ".join(f"{count} {name}" for name, count in sorted(shots.counts.items()))
        print(f"{case.__name__}: {shots.kills} kills. {counted}", flush=True)
        assert sum(count for name, count in shots.counts.items() if "given up" in name) <= shots.kills / 100
finally:
    server.remove()
