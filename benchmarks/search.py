"""Where a whole command's processor time goes."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import suite
from command import AUTOML, automl, optimize, run_cases, trials_of

RATE = 20  # samples a second
TABLES = ("telco", "housing", "adult", "letter")
# A worker's stack belongs to the first entry whose marks are all in it. The first call of a graph, which optimises it
# and runs its first steps, does not pass through `tracing_compilation`, and so counts as tracing.
ACTIVITIES = {
    "training steps": ("train (automl/training/compiled", "/tracing_compilation.py", "quick_execute ("),
    "validation": ("evaluate (automl/training/compiled", "/tracing_compilation.py", "quick_execute ("),
    "tracing": ("(automl/training/compiled",),
    "storage and checkpoints": ("(automl/store/",),
    "sampling": ("(automl/search/planning/",),
    "building and saving networks": ("(automl/networks/",),
    "other work in trials": ("(automl/workers/worker",),
}


def profile(folder, study, *words):
    """py-spy samples the workers. What they do not account for is start-up, the command itself and the final model."""
    words = ["optimize", "--study", study, *map(str, words)]
    command = subprocess.Popen([*AUTOML, *words], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    spy = [shutil.which("py-spy", path=Path(sys.executable).parent), "record", "--pid", str(command.pid)]
    spy += ["--subprocesses", "--idle", "--nonblocking", "--rate", str(RATE), "--full-filenames"]
    subprocess.run([*spy, "--format", "raw", "--output", "stacks.txt"], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(command.pid, 0)
    assert status == 0, "the command failed"
    seconds, shares = usage.ru_utime + usage.ru_stime, dict.fromkeys(ACTIVITIES, 0.0)
    for line in Path(folder, "stacks.txt").read_text().splitlines():
        stack, _, samples = re.sub(r"\([^;()]*/automl/", "(automl/", line).rpartition(" ")
        if "work (automl/workers/worker" in stack:
            activity = next(name for name, marks in ACTIVITIES.items() if all(mark in stack for mark in marks))
            shares[activity] += int(samples) / RATE / seconds
    shares["start-up and the final model"] = 1 - sum(shares.values())
    print(f"{study}: {len(trials_of(folder, study))} trials in {seconds:.0f} s of processor time")
    print(*(f"  {name}: {share:.1%}" for name, share in shares.items()), sep="\n", flush=True)


def mnist(data, folder):
    automl(folder, "optimize", "--study", "mnist", "--data", data / "mnist", "--dry-run")  # fills the cache
    profile(folder, "mnist", "--data", data / "mnist", "--timeout", 300)


def wine(data, folder):
    profile(folder, "wine_grid", "--split", "random", "--data", data / "tables/winequalityN.csv")


def tables(data, folder):
    for name in TABLES:
        profile(folder, name, *_arguments(data, folder, name), "--timeout", 60)


def short(data, folder):
    """Every table of the suite at `--timeout 15`."""
    for name in suite.entries(data):
        shown = optimize(folder, name, *_arguments(data, folder, name), "--timeout", 15)
        members, trials = len(shown["model"]["members"]), shown["trials"]["complete"]
        print(f"{name}: {members} members of {trials} complete trials, after {shown['seconds']:.1f} s", flush=True)


def _arguments(data, folder, name):
    table = suite.table(data, name)
    table.train.to_csv(Path(folder, "train.csv"), index=False)
    return "--data", "train.csv", "--target", table.target, "--task", table.task


run_cases(__doc__, tables, short, mnist, wine)
