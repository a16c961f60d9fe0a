"""Run `automl` as a user would, in a scratch folder."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

AUTOML = [sys.executable, "-P", "-m", "automl"]


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=lambda path: Path(path).absolute(), help="the folder that docs/performance.md describes")
    return parser


def automl(folder, *words):
    """The command's standard output. Its progress goes to ours."""
    return subprocess.run([*AUTOML, *map(str, words)], cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def optimize(folder, study, *words):
    """The study as `show --json` gives it, with the command's wall clock as `seconds`."""
    began = time.monotonic()
    automl(folder, "optimize", "--study", study, *words)
    seconds = time.monotonic() - began
    return json.loads(automl(folder, "show", "--study", study, "--json")) | {"seconds": seconds}
