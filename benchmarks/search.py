"""What each part of the search is worth: the sampler, the pruner, and the time that goes to other things."""

import collections
import itertools
import json
import math
import multiprocessing
import re
import shutil
import statistics
import subprocess
import sys
import time
import tomllib
from pathlib import Path

from command import AUTOML, optimize, run_cases
from optuna.trial import TrialState

from automl.machine import usable_cores
from automl.store.records import Record
from automl.study.asking.options import Options
from automl.study.asking.request import for_stored, stored_study
from automl.study.loading import load_data

SEEDS = range(5)


def trials_in(folder, study):
    return stored_study(study, f"sqlite:///{folder}/storage/automl.db").trials()


def table_options(data, name):
    entry = tomllib.loads((data / "tables/suite.toml").read_text())[name]
    return {"data": str(data / "tables" / entry["file"]), "target": entry["target"], "task": entry["task"]}


def run(folder, name, options, space=None):
    """A study from a file with these options."""
    parts = [("", options), ("[space]", space or {})]
    lines = [line for head, keys in parts for line in (head, *(f"{k} = {json.dumps(v)}" for k, v in keys.items()))]
    Path(folder, f"{name}.toml").write_text("\n".join(lines))
    return optimize(folder, f"{name}.toml")


def ablation(data, folder, table="housing"):
    """Test error at 60 s without each part. The first recipe alone may still train longer, and join its own reruns."""
    errors = collections.defaultdict(list)
    for seed in SEEDS:
        options = table_options(data, table) | {"timeout": 60, "seed": seed}
        shown = {"the whole search": run(folder, f"whole-{seed}", options)}
        first = trials_in(folder, f"whole-{seed}")[0].params
        shown["first recipe alone"] = run(
            folder, f"first-{seed}", options, {k: first[k] for k in first if k != "epochs"}
        )
        shown["random sampling"] = run(folder, f"random-{seed}", options | {"sampler": "random"})
        shown["no pruning"] = run(folder, f"unpruned-{seed}", options | {"pruner": "none"})
        for name, found in shown.items():
            errors[name].append(found["test"]["metrics"][found["metric"]])
            print(f"{table}, seed {seed}, {name}: {errors[name][-1]:.5g}, {found['trials']}", flush=True)
    for name, found in errors.items():
        ratios = [error / whole for error, whole in zip(found, errors["the whole search"], strict=True)]
        print(
            f"{name}: mean error {statistics.mean(found):.5g}, {statistics.geometric_mean(ratios):.3f} times the whole "
            f"search's ({min(ratios):.3f} to {max(ratios):.3f}), higher on {sum(r > 1 for r in ratios)} seeds"
        )


def pruning(data, folder):
    """Ten studies of 40 trials. Then each pruned trial runs to its end, from the same seed."""
    cases = {"digits": ({"source": "digits", "model": "dense"}, 20), "beans": (table_options(data, "beans"), 10)}
    spent, saved, survivals = 0, 0, 0
    for (case, (options, epochs)), seed in itertools.product(cases.items(), SEEDS):
        name, options = f"{case}-{seed}", options | {"seed": seed, "metric": "log_loss", "folds": 1, "trials": 40}
        best = run(folder, name, options, {"epochs": epochs})["best_trial"]["value"]
        trials = trials_in(folder, name)
        pruned = [trial for trial in trials if trial.state == TrialState.PRUNED and trial.value is not None]
        with multiprocessing.get_context("spawn").Pool(usable_cores()) as pool:
            ends = pool.starmap(to_its_end, [(folder, name, trial.params, trial.number) for trial in pruned], 1)
        own, spared = epochs_of(trials), sum(epochs for epochs, _ in ends) - epochs_of(pruned)
        rival = min((value for _, value in ends), default=math.inf)
        spent, saved, survivals = spent + own, saved + spared, survivals + (best <= rival)
        print(
            f"{name}: {len(pruned)} pruned, {own} epochs for {own + spared}; "
            f"the best trial has {best:.4f}, and the best pruned one would have had {rival:.4f}",
            flush=True,
        )
    print(f"pruning saves {saved / (spent + saved):.1%} of the epochs; the best trial survives in {survivals} of 10")


def to_its_end(folder, name, params, number):
    """The trial's epochs and its value without a pruner."""
    from automl.search.trial import start_training
    from automl.training.loop import EarlyStopping
    from automl.workers.worker import use_threads

    use_threads(1)
    study = stored_study(name, f"sqlite:///{folder}/storage/automl.db")
    data = load_data(for_stored(study, name, Options())).dataset
    training = start_training(study.definition, data, params, number, None)
    training.run([EarlyStopping(training, None)])
    values = training.progress.curves["val_log_loss"]
    return len(values), min(values)


def epochs_of(trials):
    return sum(Record.of(trial).effort.epochs_trained for trial in trials)


# A worker's stack belongs to the first entry whose marks are all in it. The first call of a graph, which optimises it
# and runs its first steps, does not pass through `call_function`, and so counts as tracing.
ACTIVITIES = {
    "training steps": ("train (automl/training/compiled", "call_function (", "quick_execute ("),
    "validation": ("evaluate (automl/training/compiled", "call_function (", "quick_execute ("),
    "tracing": ("(automl/training/compiled",),
    "checkpoints": ("(automl/training/checkpoint",),
    "storage": ("(automl/store/",),
    "sampling": ("(automl/search/planner",),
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
    assert stored_study("mnist", f"sqlite:///{folder}/storage/automl.db").result(), "the command failed"
    print(f"{len(trials_in(folder, 'mnist'))} trials in {seconds:.0f} s")
    print(*(f"{name}: {share:.1%}" for name, share in shares.items()), sep="\n")
    print(f"all but training steps: {1 - shares['training steps']:.1%}")


if __name__ == "__main__":
    run_cases(__doc__, ablation, pruning, overhead)
