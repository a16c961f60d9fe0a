"""Dense MNIST against stock Optuna and KerasTuner: test error against time, from the start of each process.

At any moment a search holds its best network on validation. Test rows score those networks after it has ended.
A peer's network counts from the epoch that made it, and ours only once its trial is stored. Our last point is the
final model, which may be an ensemble.
"""

import contextlib
import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from command import arguments, optimize

import automl
from automl.data.published.sources import read_source
from automl.networks.runtime import keras

SECONDS, GOAL = 120, 0.02


def ours(folder, seed):
    began = time.time()
    shown = optimize(folder, "mnist", "--data", mnist, "--timeout", SECONDS, "--seed", seed)
    run, best, curve = automl.open_study("mnist", f"sqlite:///{folder}/storage/automl.db"), 0, []
    complete = [trial for trial in run.study.trials if trial.state.name == "COMPLETE"]
    for trial in sorted(complete, key=lambda trial: trial.datetime_complete):
        if trial.value > best:
            best, predictor = trial.value, automl.load(run.export(Path(folder, str(trial.number)), trial=trial.number))
            error = np.mean(predictor.predict(test.pixels).astype(int) != labels_of(test))
            curve.append((trial.datetime_complete.timestamp() - began, error))
    print(f"automl, seed {seed}: its best single network has an error of {curve[-1][1]:.2%}")
    return [*curve, (shown["seconds"], 1 - shown["test"]["metrics"]["accuracy"])]


def peer(script):
    def race(folder, seed):
        np.savez(Path(folder, "mnist.npz"), inputs=train.pixels.reshape(-1, 784), labels=labels_of(train))
        began, command = time.time(), [sys.executable, Path(__file__).absolute().parent / "peers" / script, str(seed)]
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(command, cwd=folder, timeout=SECONDS, check=True, stdout=subprocess.DEVNULL)
        curve = []
        for path in sorted(Path(folder).glob("best-*.keras")):
            logits = keras.saving.load_model(path)(test.pixels.reshape(-1, 784) / np.float32(255)).numpy()
            curve.append((float(path.stem.removeprefix("best-")) - began, np.mean(logits.argmax(1) != labels_of(test))))
        return curve

    return race


def labels_of(part):
    return part.table.frame["label"].astype(int).to_numpy()


def time_to_goal(curve):
    return next((seconds for seconds, error in curve if round(error, 6) <= GOAL), math.inf)


def plot(curves, path):
    axes = plt.figure(figsize=(7.5, 4), layout="constrained").add_subplot()
    for colour, (name, seeds) in enumerate(curves.items()):
        for seed, curve in enumerate(seeds):
            seconds, errors = np.array([*curve, (SECONDS, curve[-1][1])]).T
            axes.step(seconds, 100 * errors, f"C{colour}", where="post", linewidth=1.2, label=None if seed else name)
    axes.axhline(100 * GOAL, color="grey", linestyle=":", linewidth=1)
    axes.set(xlabel="seconds since the process started", ylabel="test error, %", xlim=(0, SECONDS), ylim=(0, 4))
    axes.set_title("Dense networks on MNIST, a line for each seed")
    axes.legend(frameon=False)
    plt.savefig(path, dpi=110)


parser = arguments(__doc__)
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--plot", help="a PNG file to write")
given = parser.parse_args()
mnist = given.data / "mnist"
train, test = read_source("tfds:mnist", str(mnist))  # which fills the cache, so that every search starts from arrays
searches = {"automl": ours, "Optuna": peer("with_optuna.py"), "KerasTuner": peer("with_keras_tuner.py")}
curves = {name: [] for name in searches}
for seed in range(given.seeds):
    for name, search in searches.items():
        with tempfile.TemporaryDirectory() as folder:
            curves[name].append(curve := search(folder, seed))
        print(f"{name}, seed {seed}: 98% after {time_to_goal(curve):.1f} s, last error {curve[-1][1]:.2%}", flush=True)
times = {name: statistics.median(map(time_to_goal, seeds)) for name, seeds in curves.items()}
errors = {name: statistics.mean(curve[-1][1] for curve in seeds) for name, seeds in curves.items()}
for name in searches:
    print(
        f"{name}: 98% after a median {times[name]:.1f} s ({times[name] / times['automl']:.1f} times ours), "
        f"mean error {errors[name]:.2%} (ours is {errors['automl'] / errors[name]:.2f} of it)"
    )
if given.plot:
    plot(curves, given.plot)
