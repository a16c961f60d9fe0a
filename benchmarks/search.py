"""Where a whole command's processor time goes, and what a short one delivers."""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import suite
from command import AUTOML, automl, optimize, run_cases, trials_of

TABLES = ("telco", "housing", "adult", "letter")


def profile(folder, study, *words):
    """Workers time themselves, through `clocked/sitecustomize.py`. The rest is start-up and the final model."""
    log = Path(folder, f"{study}.jsonl")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).absolute().with_name("clocked")), "CLOCKED": str(log)}
    words = ["optimize", "--study", study, *map(str, words)]
    command = subprocess.Popen([*AUTOML, *words], cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(command.pid, 0)
    assert status == 0, "the command failed"
    whole = usage.ru_utime + usage.ru_stime
    seconds = sum((Counter(json.loads(line)) for line in log.read_text().splitlines()), Counter())
    print(f"{study}: {len(trials_of(folder, study))} trials in {whole:.0f} s of processor time")
    for activity, spent in [*seconds.most_common(), ("start-up and the final model", whole - seconds.total())]:
        print(f"  {activity}: {spent / whole:.1%}", flush=True)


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
