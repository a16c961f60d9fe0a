"""Small real things for the tests: data, servers, processes."""

import collections
import contextlib
import functools
import http.server
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import types
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import psycopg
import sqlalchemy as sql
from optuna.trial import TrialState
from PIL import Image

from automl.data.bags.rows import concatenated
from automl.data.dataset import Dataset
from automl.data.encoders.contents import embedded
from automl.data.inputs import INPUTS
from automl.data.inputs.kind import Asked
from automl.data.prepare import prepare
from automl.data.read.raw import read_raw
from automl.errors import AutoMLError
from automl.spec.encoding import Target
from automl.spec.notes import in_full
from automl.spec.recipe import Shape
from automl.spec.settings import Settings
from automl.store import schema
from automl.study.asking.options import parse_options
from automl.study.asking.request import resolve, stored_study
from automl.study.defining import define
from automl.study.loading import load_data
from tests import warm

ROOT = Path(__file__).parent.parent
AUTOML = [sys.executable, "-P", "-m", "automl"]
LIGHT = [sys.executable, "-P", str(ROOT / "tests/light.py")]
# Root ignores permissions, unless it gives that power up.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", *AUTOML] if os.geteuid() == 0 else AUTOML


def customers(rows=400, seed=0):
    """A table with an id, numbers, a category, a date, blanks, and two targets that follow from them."""
    random = np.random.default_rng(seed)
    plan, months = random.choice(["basic", "pro", "café"], rows), random.integers(1, 60, rows)
    fee = random.uniform(5, 2500, rows).round(2)
    risk = 1.5 * (plan == "basic") - months / 15 + 1 + random.normal(0, 0.5, rows)
    return pd.DataFrame(
        {
            "id": [f"C-{number:05}" for number in random.permutation(rows)],
            "plan": plan,
            "months": months,
            "fee": np.where(random.random(rows) < 0.05, np.nan, fee),
            "joined": pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 900, rows), unit="D"),
            "spend": np.maximum(0, 10 * months - 150 + random.normal(0, 40, rows)).round(2),
            "churn": np.where(risk > 0, "Yes", "No"),
        }
    )


def prepared(data, test=None, seconds=60, **settings):
    """Without a text encoder, unless one is named. Encoders have not run yet."""
    given = read_raw(data) if test is None else [read_raw(data)[0], read_raw(test)[0]]
    return prepare(given, Settings(**{"text_encoder": "none", **settings}), seconds)


def defined(study, data=None, **options):
    request = resolve(study, parse_options(options, "test"), data)
    return define(request, load_data(request))


def target_of(classes):
    names = tuple(map(str, range(classes)))
    return Target(name="y", task="classification", classes=names, positive=1 if classes == 2 else None)


def noise_images(height=6, width=6, rows=90):
    random = np.random.default_rng(0)
    pixels = random.integers(256, size=(rows, height, width, 1), dtype=np.uint8)
    shape = Shape(kind="pixels", inputs=(height, width, 1), outputs=3, pixel_mean=128, pixel_spread=70)
    folds = np.where(np.arange(rows) < 20, 0, -1)
    return Dataset(pixels, random.integers(3, size=rows, dtype=np.int32), folds, shape, target_of(3))


def stripes(upright, seed, size=(24, 24)):
    pixels = np.random.default_rng(seed).integers(0, 60, (*size, 3), dtype=np.uint8)
    (pixels.swapaxes(0, 1) if upright else pixels)[np.arange(size[upright]) % 8 < 4] += 180
    return Image.fromarray(pixels)


def read_inputs(given, encoding):
    """The encoded rows, and the notes on them as the terminal shows them."""
    notes = []
    parts = list(INPUTS[encoding.kind].read_new(encoding, Asked(given, None, True, notes.append)))
    encoded = concatenated([embedded(part.encoded.inputs, part.encoded.contents) for part in parts])
    return types.SimpleNamespace(encoded=encoded, notes=list(map(in_full, notes)), parts=parts)


def run(folder, *words, status=0, typed="", env=None, command=None):
    """With `typed`, `env` or `command`, in a new interpreter. Else in a fork, which starts seconds sooner."""
    words = list(map(str, words))
    if typed or env or command:
        ended = subprocess.run(
            [*(command or AUTOML), *words],
            cwd=folder,
            input=typed,
            capture_output=True,
            text=True,
            timeout=400,
            env=os.environ | (env or {}),
        )
    else:
        ended = warm.run(words, folder, timeout=400)
    assert ended.returncode == status, ended.stderr
    return ended


def shown(folder, study, *words):
    return json.loads(run(folder, "show", "--study", study, "--json", *words).stdout)


@contextlib.contextmanager
def started(folder, *words, env=None, command=AUTOML):
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            [*command, *map(str, words)], cwd=folder, stdout=log, stderr=log, env=os.environ | (env or {})
        )
        process.output = lambda: os.pread(log.fileno(), 2**20, 0).decode()
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(20)
            finally:
                process.kill()


def wait_for(condition, seconds=150):
    """The condition's first true value. A study that is not there yet counts as false."""
    limit = time.monotonic() + seconds
    while time.monotonic() < limit:
        with contextlib.suppress(AutoMLError):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError("the condition never held")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def opened(name, storage):
    study = stored_study(name, storage)
    try:
        yield study
    finally:
        study.database.close()


def rows_of(name, storage, table):
    with opened(name, storage) as study:
        return study.read(lambda connection: connection.execute(table.select().where(table.c.study == study.key)).all())


def has_checkpoint(name, storage):
    return any(row.kind == "checkpoint" for row in rows_of(name, storage, schema.artifacts))


def assert_whole(name, storage, budget, failed=0):
    """Exactly the budget, read through stock Optuna, with nothing repeated and nothing left over."""
    with opened(name, storage) as study:
        trials = study.optuna_study().trials
        stored = study.read(lambda connection: set(connection.scalars(sql.select(schema.parts.c.artifact))))
        listed = study.read(lambda connection: set(connection.scalars(sql.select(schema.artifacts.c.artifact))))
    states = collections.Counter(trial.state for trial in trials)
    done = states[TrialState.COMPLETE] + states[TrialState.PRUNED]
    assert (done, states[TrialState.FAIL], len(trials)) == (budget, failed, budget + failed), states
    assert (
        len({json.dumps(trial.params, sort_keys=True) for trial in trials if trial.state != TrialState.FAIL}) == budget
    )
    assert stored == listed
    assert not has_checkpoint(name, storage)
    assert not rows_of(name, storage, schema.leases)
    assert not any(row.kind == "draft" for row in rows_of(name, storage, schema.artifacts))
    return trials


class Postgres:
    """A server of our own, started by the script that users get."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="automl-postgres-"))
        self.port = free_port()
        self.control("start")
        self.url = (self.folder / "url").read_text().strip()
        self.password = self.url.split(":")[2].split("@")[0]

    def control(self, action):
        command = [ROOT / "storage/postgres.sh", action, self.folder]
        subprocess.run(command, check=True, env=os.environ | {"PORT": str(self.port)}, stdout=subprocess.DEVNULL)

    def new_database(self, options=""):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return f"{self.url.rpartition('/')[0]}/{name}"

    def remove(self):
        self.control("crash")
        shutil.rmtree(self.folder)


@contextlib.contextmanager
def serving(folder, handler=None):
    """The URL of a loopback web server for the folder."""
    handler = handler or functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()
