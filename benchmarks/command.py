"""Run `automl` as a user would, in a scratch folder."""

import argparse
import contextlib
import io
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil

ROOT = Path(__file__).parent.parent
AUTOML = [sys.executable, "-P", "-m", "automl"]


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "data", type=lambda path: Path(path).absolute(), help="the folder that docs/performance.md describes"
    )
    return parser


def run_cases(description, *cases):
    """Call the functions named on the command line, each with the data folder and a scratch folder."""
    by_name, parser = {case.__name__: case for case in cases}, arguments(description)
    parser.add_argument("cases", nargs="+", choices=by_name)
    given = parser.parse_args()
    for name in given.cases:
        with tempfile.TemporaryDirectory() as scratch:
            by_name[name](given.data, scratch)


def automl(folder, *words):
    """The command's standard output. Its progress goes to ours."""
    return subprocess.run([*AUTOML, *map(str, words)], cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def optimize(folder, study, *words):
    """The study as `show --json` gives it, with the command's wall clock as `seconds`."""
    began = time.monotonic()
    automl(folder, "optimize", "--study", study, *words)
    seconds = time.monotonic() - began
    return json.loads(automl(folder, "show", "--study", Path(study).stem, "--json")) | {"seconds": seconds}


def from_file(folder, name, options, space=None):
    """`optimize` on a study file with these options."""
    parts = [("", options), ("[space]", space or {})]
    lines = [line for head, keys in parts for line in (head, *(f"{k} = {json.dumps(v)}" for k, v in keys.items()))]
    Path(folder, f"{name}.toml").write_text("\n".join(lines))
    return optimize(folder, f"{name}.toml")


def trials_of(folder, study):
    return pd.read_csv(io.StringIO(automl(folder, "trials", "--study", study)))


def memory_of(process):
    """Bytes held by a psutil process and all below it, with shared pages counted once."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total


def watched(folder, *words):
    """The command's seconds, and its memory twice a second."""
    began, memory = time.monotonic(), []
    with psutil.Popen([*AUTOML, *map(str, words)], cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            memory.append(memory_of(process) / 1e9)
            time.sleep(0.5)
    assert process.returncode == 0
    return time.monotonic() - began, memory
