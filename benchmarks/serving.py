"""An export at work: its speed beside CatBoost's, the light environment, load, and its schema."""

import asyncio
import base64
import collections
import contextlib
import functools
import http.client
import io
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
import numpy as np
import pandas as pd
import psutil
import suite
from command import AUTOML, ROOT, automl, optimize, run_cases
from peers.with_catboost import Trees

from automl import load as load_export
from automl.predictor.export import read_manifest, write_manifest

JSON = {"Content-Type": "application/json"}
LOAD_MINUTES, CONNECTIONS = 10, 64


@functools.cache
def trained(data):
    """A folder with telco's 60 s study and its export, which all cases share."""
    scratch = tempfile.TemporaryDirectory()
    shown = suite.table(data, "telco").study(scratch.name, "telco", timeout=60)
    print(f"telco: {len(shown['model']['members'])} members, {shown['model']['parameters']:,} parameters")
    automl(scratch.name, "export", "--study", "telco", "--output", "telco")
    return scratch


def telco(data, folder):
    """Put the export `telco` in the folder, and give its test rows as the file spells them."""
    shutil.copytree(trained(data).name, folder, dirs_exist_ok=True)
    return pd.read_csv(Path(folder, "test.csv"), dtype=str, keep_default_na=False).to_dict("records")


@contextlib.contextmanager
def served(folder, *words):
    """The process, and its port."""
    with psutil.Popen(list(map(str, words)), cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, int(re.search(r":(\d+)/", process.stderr.readline())[1])
        finally:
            process.terminate()
            print(process.stderr.read(), end="")


def serving(export, command=AUTOML):
    return *command, "serve", "--model", export, "--port", 0


def asker(port):
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def ask(row):
        connection.request("POST", "/predict", json.dumps({"rows": [row]}).encode(), JSON)
        return json.load(connection.getresponse())["predictions"][0]

    return ask


def seconds(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def in_turns(rows, ways):
    """Each way's median over all rows, which they take a hundred at a time."""
    times = collections.defaultdict(list)
    for start in range(0, len(rows), 100):
        for name, way in ways.items():
            times[name] += [seconds(way, row) for row in rows[start : start + 100]]
    print("; ".join(f"{name} {1000 * np.median(own):.2f} ms" for name, own in times.items()))


def through_keras(folder):
    """A copy of the export that is loaded as one without ONNX is."""
    copy = shutil.copytree(Path(folder, "telco"), Path(folder, "in-keras"))
    write_manifest(read_manifest(copy).replace(has_onnx=False), copy)
    return "in-keras"


def speed(data, folder):
    rows, peer = telco(data, folder), (sys.executable, ROOT / "benchmarks/peers/with_catboost.py", folder, "telco")
    ours, trees = load_export(Path(folder, "telco")), Trees(folder, "telco")
    in_turns(
        rows,
        {
            "predict": ours.predict,
            "CatBoost from a DataFrame": lambda row: trees.from_frame([row]),
            "CatBoost from lists": lambda row: trees.from_lists([row]),
        },
    )
    frame = pd.read_csv(Path(folder, "test.csv"))
    in_turns([frame[row : row + 1] for row in range(300)], {"predict, from a DataFrame of one row": ours.predict})
    commands = {
        "over HTTP": serving("telco"),
        "CatBoost from a DataFrame": (*peer, "from_frame"),
        "CatBoost from lists": (*peer, "from_lists"),
    }
    with contextlib.ExitStack() as stack:
        in_turns(
            rows, {name: asker(stack.enter_context(served(folder, *words))[1]) for name, words in commands.items()}
        )

    def first_answer(export):
        began = time.perf_counter()
        with served(folder, *serving(export)) as (_, port):
            asker(port)(rows[0])
            return time.perf_counter() - began

    many = pd.concat([frame] * 57)
    for export in ("telco", through_keras(folder)):
        start, predictor = np.median([first_answer(export) for _ in range(5)]), load_export(Path(folder, export))
        batch = np.median([seconds(predictor.predict, many) for _ in range(3)])
        print(f"{export}: first answer after {start:.2f} s, {len(many):,} rows in {batch:.2f} s")


def light(data, folder):
    """Follows the steps on the card, to the letter."""
    text = {"text": "My card still has not arrived"}
    photo = {"image": base64.b64encode(min((data / "clothing/test/shoes").iterdir()).read_bytes()).decode()}
    asked = {"telco": telco(data, folder)[0], "banking": text, "clothing": photo}
    optimize(folder, "banking", "--data", data / "text/banking77_train.csv", "--target", "category", "--timeout", 120)
    optimize(folder, "clothing", "--data", data / "clothing", "--timeout", 180)
    (steps,) = re.findall(r"```sh\n(.*?)```", Path(folder, "telco/README.md").read_text(), re.DOTALL)
    steps = steps.replace("path/to/this/folder", "telco").replace("path/to/automl", str(ROOT))
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", steps], cwd=folder, env=os.environ | path, check=True, stdout=subprocess.DEVNULL)
    for name, row in asked.items():
        automl(folder, "export", "--study", name, "--output", name)
        began = time.perf_counter()
        with served(folder, *serving(name, [Path(folder, "light/bin/automl")])) as (process, port):
            ask = asker(port)
            answer, start = ask(row)["prediction"], time.perf_counter() - began
            assert answer == load_export(Path(folder, name)).predict(row)[0]
            print(f"{name}: {answer!r} after {start:.1f} s, in {process.memory_info().rss / 1e6:.0f} MB")
            in_turns([row] * 200, {name: ask})
    size = subprocess.run(["du", "-s", "-B1", Path(folder, "light")], capture_output=True, text=True).stdout
    print(f"The environment takes {int(size.split()[0]) / 1e6:.0f} MB on disk, after use")


def load(data, folder):
    rows = telco(data, folder)
    expected = pd.read_csv(io.StringIO(automl(folder, "predict", "--model", "telco", "test.csv"))).probability_Yes
    statuses, wrong, times = collections.Counter(), 0, []

    def request(draw):
        """Its body and type, and the rows that it should get answers for."""
        chosen = draw.sample(range(len(rows)), draw.choice([1] * 8 + [20, 200]))
        own = [rows[row] for row in chosen]
        body = json.dumps({"rows": own}).encode()
        if draw.random() < 0.8:
            is_csv = draw.random() < 0.05
            return (pd.DataFrame(own).to_csv(index=False), "text/csv", chosen) if is_csv else (body, None, chosen)
        broken = [
            (body[: draw.randrange(len(body))], None),
            (draw.randbytes(300), draw.choice([None, "text/csv", "image/png"])),
            (json.dumps({"rows": [*own, own[0] | {"tenure": draw.choice(["long", [1], {}])}]}), None),
            (json.dumps({"rows": [{"tenure": 1}] * draw.choice([1, 10_001])}), None),
            (b"[" * 50_000, None),
        ]
        return *draw.choice(broken), None

    async def client(session, port, seed, end):
        nonlocal wrong
        draw = random.Random(seed)
        while time.monotonic() < end:
            body, kind, chosen = request(draw)
            headers, began = {"Content-Type": kind} if kind else JSON, time.perf_counter()
            async with session.post(f"http://127.0.0.1:{port}/predict", data=body, headers=headers) as response:
                answer = await response.json()
            times.append(time.perf_counter() - began)
            statuses[response.status] += 1
            if chosen is None or response.status != 200:
                wrong += (chosen is None) != (400 <= response.status < 500)
            else:
                found = [row["probability_Yes"] for row in answer["predictions"]]
                wrong += not np.allclose(found, expected.to_numpy()[chosen], rtol=0, atol=1e-6)

    async def run(process, port):
        end = time.monotonic() + 60 * LOAD_MINUTES
        async with aiohttp.ClientSession() as session:
            clients = asyncio.gather(*(client(session, port, seed, end) for seed in range(CONNECTIONS)))
            for minute in range(1, LOAD_MINUTES + 1):
                await asyncio.sleep(60)
                print(f"minute {minute}: {process.memory_info().rss / 1e6:.0f} MB", flush=True)
            await clients

    with served(folder, *serving("telco")) as (process, port):
        asyncio.run(run(process, port))
    median, slow = 1000 * np.quantile(times, [0.5, 0.99])
    print(f"{dict(statuses)}, {wrong} wrong; median {median:.0f} ms, 99% within {slow:.0f} ms")


def schema(data, folder):
    """With all of its checks. One of its requests asks for the reasons of 10,000 rows, which takes a while."""
    telco(data, folder)
    with served(folder, *serving("telco")) as (_, port):
        words = [Path(sys.executable).with_name("schemathesis"), "run", f"http://127.0.0.1:{port}/openapi.json"]
        options = ["--checks", "all", "--max-examples", "500", "--seed", "0"]
        patience = ["--request-timeout", "120", "--max-response-time", "120"]
        subprocess.run([*words, *options, *patience], cwd=folder, check=True)


if __name__ == "__main__":
    run_cases(__doc__, speed, light, load, schema)
