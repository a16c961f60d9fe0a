"""The time that a search spends on other things than training."""

import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from command import AUTOML, run_cases

from automl.machine import usable_cores
from automl.study.asking.request import stored_study

# A worker's stack belongs to the first entry whose marks are all in it. The first call of a graph, which optimises it
# and runs its first steps, does not pass through `call_function`, and so counts as tracing.
ACTIVITIES = {
    "training steps": ("train (automl/training/compiled", "call_function (", "quick_execute ("),
    "validation": ("evaluate (automl/training/compiled", "call_function (", "quick_execute ("),
    "tracing": ("(automl/training/compiled",),
    "checkpoints": ("(automl/training/checkpoint",),
    "storage": ("(automl/store/",),
    "sampling": ("(automl/search/planning/",),
    "building and saving networks": ("(automl/networks/",),
    "other work in trials": ("(automl/workers/worker",),
}


def overhead(data, folder, timeout=300, rate=10):
    """py-spy samples every process of `mnist --timeout 300`. The whole is the command's seconds on every core.

    A sample that py-spy misses counts as idling.
    """
    spy = [
        shutil.which("py-spy", path=Path(sys.executable).parent),
        "record",
        "--subprocesses",
        "--idle",
        "--nonblocking",
    ]
    spy += ["--rate", str(rate), "--format", "raw", "--output", "stacks.txt", "--full-filenames"]
    words = ["optimize", "--study", "mnist", "--data", data / "mnist"]
    subprocess.run([*AUTOML, *words, "--dry-run"], cwd=folder, check=True, stdout=subprocess.DEVNULL)  # fills the cache
    began = time.monotonic()
    subprocess.run([*spy, "--", *AUTOML, *words, "--timeout", str(timeout)], cwd=folder, stdout=subprocess.DEVNULL)
    seconds, shares = time.monotonic() - began, dict.fromkeys(ACTIVITIES, 0.0)
    for line in Path(folder, "stacks.txt").read_text().splitlines():
        stack, _, samples = re.sub(r"\([^;()]*/automl/", "(automl/", line).rpartition(" ")
        if "work (automl/workers/worker" in stack:
            activity = next(name for name, marks in ACTIVITIES.items() if all(mark in stack for mark in marks))
            shares[activity] += int(samples) / rate / seconds / usable_cores()
    shares["start-up, idling and the final model"] = 1 - sum(shares.values())
    study = stored_study("mnist", f"sqlite:///{folder}/storage/automl.db")
    assert study.result(), "the command failed"
    print(f"{len(study.trials())} trials in {seconds:.0f} s")
    print(*(f"{name}: {share:.1%}" for name, share in shares.items()), sep="\n")
    print(f"all but training steps: {1 - shares['training steps']:.1%}")


if __name__ == "__main__":
    run_cases(__doc__, overhead)
