"""Plain training against reported results, and `wine_grid` against the same loop with `model.fit`."""

import itertools
import re
import statistics
import time
from pathlib import Path

import numpy as np
import pandas as pd
from command import ROOT, optimize, run_cases, trials_of

REPORTED = {16: 0.953, 32: 0.965, 64: 0.975, 128: 0.978, 256: 0.981}
PENGUINS = """source = "penguins"
target = "species"
metric = "accuracy"
training = "plain"
sampler = "grid"
folds = 5
[space]
depth = 1
width = 9
batch_size = 16
epochs = 200
"""


def mnist(data, folder):
    """The relu cells of depth 2, unpruned."""
    study = (ROOT / "studies/mnist_grid.toml").read_text()
    for key, value in (("depth", 2), ("width", list(REPORTED)), ("activation", '"relu"')):
        study = re.sub(rf"(?m)^{key} = .*", f"{key} = {value}", study)
    Path(folder, "cells.toml").write_text(study)
    optimize(folder, "cells.toml", "--data", data / "mnist", "--pruner", "none")
    for trial in trials_of(folder, "cells").itertuples():
        print(
            f"mnist_grid, width {trial.width_0}: validation {trial.value:.2%}, reported {REPORTED[trial.width_0]:.1%}"
        )


def penguins(data, folder):
    Path(folder, "nine.toml").write_text(PENGUINS)
    shown = optimize(folder, "nine.toml")
    folds, test = shown["best_trial"]["value"], shown["test"]["metrics"]["accuracy"]
    print(f"penguins, 9 units: out of fold {folds:.2%}, test {test:.2%}")


def wine(data, folder, every=8):
    """`model.fit` runs one cell in `every`, and its time is scaled up. Its imports are not counted."""
    shown = optimize(folder, "wine_grid", "--split", "random", "--data", path := data / "tables/winequalityN.csv")
    ours = trials_of(folder, "wine_grid")["value"]

    import keras

    rows = pd.read_csv(path).sample(frac=0.8, random_state=0)
    labels, inputs = (rows.pop("quality") >= 6).to_numpy(int), rows.assign(type=rows["type"] == "red").astype(float)
    inputs = ((inputs - inputs.mean()) / inputs.std()).fillna(0).to_numpy(np.float32)
    cells = list(itertools.product((64, 128, 192, 256), repeat=3))
    began, stock = time.monotonic(), []
    for index in np.random.default_rng(0).permutation(len(cells))[::every]:
        model = keras.Sequential(
            [*(keras.layers.Dense(width, "relu") for width in cells[index]), keras.layers.Dense(2)]
        )
        model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=["accuracy"])
        stock.append(max(model.fit(inputs, labels, 32, 50, verbose=0, validation_split=0.1).history["val_accuracy"]))
    seconds = (time.monotonic() - began) * every
    print(f"wine_grid: {len(ours)} cells in {shown['seconds']:.0f} s, mean validation accuracy {ours.mean():.2%}")
    ratio = seconds / shown["seconds"]
    print(f"model.fit: {seconds:.0f} s, {ratio:.1f} times ours, {statistics.mean(stock):.2%} on its own split")


run_cases(__doc__, mnist, penguins, wine)
