"""Training speed in float32: all our workers together, against NumPy's matrix product and `model.fit`."""

import os
import statistics
import tempfile
import time

import numpy as np
import suite
from command import arguments, from_file

from automl.data.published.sources import read_source
from automl.machine import usable_cores
from automl.networks.cost import cost
from automl.store.records import Record
from automl.study.asking.request import stored_study

ROUNDS = 3
WHOLE = {"pruner": "none", "patience": 0, "trials": usable_cores()}  # one whole trial for each worker
RATES = {"low": 0.0005, "high": 0.002}  # so that the trials differ


def mnist(data, folder, width):
    options = WHOLE | {"source": "tfds:mnist", "data": str(data / "mnist"), "model": "dense", "training": "plain"}
    space = {"depth": 2, "width": width, "activation": "relu", "batch_size": 100, "epochs": 5120 // width}
    from_file(folder, "speed", options, space | {f"learning_rate.{end}": rate for end, rate in RATES.items()})


def table(data, folder, width):
    """The first recipe for tables, on five folds of housing."""
    space = {"depth": 2, "width": width, "activation": "relu", "batch_size": 128, "epochs": 4096 // width}
    space |= {"optimizer": "adam", "connection": "plain", "embedding": "piecewise", "bins": 16, "noise": 0.0}
    suite.table(data, "housing", develop=True).study(folder, "speed", space, folds=5, **WHOLE)


def search(data, folder, width):
    """All that a default search trains there, at whatever widths. Muon's own products are not counted."""
    suite.table(data, "housing", develop=True).study(folder, "speed", timeout=40)


def speed_of(folder):
    """Epochs and GFLOP a second of whole trials, with their tracing and validation."""
    study = stored_study("speed", f"sqlite:///{folder}/storage/automl.db")
    definition, efforts, work = study.definition, [], 0
    shape, split = definition.data.shape, definition.data.split
    rows = definition.data.rows * (1 - (1 / split.folds if split.folds > 1 else split.validation_fraction))
    for trial in study.trials():
        if effort := Record.of(trial).effort:
            recipe = definition.recipe(trial.params)
            widths = (*recipe.width, shape.outputs)
            later = shape.members * sum(np.multiply(widths[:-1], widths[1:]))
            # The first layer needs no gradient for its input.
            work += effort.epochs_trained * rows * (4 * cost(recipe, shape).products + 2 * later)
            efforts.append(effort)
    seconds = sum(effort.seconds for effort in efforts) / usable_cores()
    return sum(effort.epochs_trained for effort in efforts) / seconds, work / seconds / 1e9


def fit_rate(data, epochs):
    """Likewise for `model.fit` on all cores, without its first epoch."""
    import keras

    raw = read_source("tfds:mnist", str(data))[0]
    inputs, labels = raw.pixels.reshape(-1, 784) / np.float32(255), raw.table.frame["label"].astype(int).to_numpy()
    model = keras.Sequential([keras.layers.Dense(256, "relu"), keras.layers.Dense(256, "relu"), keras.layers.Dense(10)])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    ends = []
    timer = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.monotonic()))
    model.fit(inputs, labels, 100, epochs + 1, verbose=0, validation_split=0.1, callbacks=[timer])
    return epochs / (ends[-1] - ends[0])


def matrix_product_gflops():
    matrix, times = np.random.default_rng(0).random((3000, 3000), np.float32), []
    for _ in range(5):
        began = time.monotonic()
        matrix @ matrix
        times.append(time.monotonic() - began)
    return 2 * 3000**3 / min(times) / 1e9


if os.environ.get("OPENBLAS_CORETYPE"):
    raise SystemExit("Unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE, which slow NumPy down.")
os.environ["AUTOML_PRECISION"] = "float32"
data = arguments(__doc__).parse_args().data
for case, width in ((mnist, 256), (mnist, 512), (table, 128), (table, 256), (table, 512), (search, "any")):
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as scratch:
            limit = matrix_product_gflops()
            case(data, scratch, width)
            epochs, gflops = speed_of(scratch)
        rounds.append((epochs, gflops, limit, gflops / limit))
    epochs, gflops, limit, share = map(statistics.median, zip(*rounds, strict=True))
    each = ", ".join(f"{one[-1]:.1%}" for one in rounds)
    found = f"{epochs:.2f} epochs/s, {gflops:.0f} GFLOP/s, {share:.1%} of NumPy's {limit:.0f} ({each})"
    print(f"{case.__name__}, width {width}: {found}", flush=True)
print(f"model.fit on MNIST at width 256: {fit_rate(data / 'mnist', 8):.2f} epochs/s")
