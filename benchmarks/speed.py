"""Training speed on MNIST: all our workers together, against `model.fit` and NumPy's matrix product."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
from command import arguments, optimize, trials_of

from automl.data.published.sources import read_source
from automl.machine import usable_cores

STUDY = """source = "tfds:mnist"
model = "dense"
training = "plain"
pruner = "none"
patience = 0
[space]
depth = 2
width = {width}
activation = "relu"
batch_size = 100
epochs = {epochs}
learning_rate = {{low = 0.0005, high = 0.002}}
"""
TRAINING_ROWS = 54_000


def our_rate(data, width, epochs):
    """Epochs a second in float32, with tracing and validation, while every worker trains."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "speed.toml").write_text(STUDY.format(width=width, epochs=epochs))
        optimize(folder, "speed.toml", "--data", data, "--trials", usable_cores())
        return sum(epochs / seconds for seconds in trials_of(folder, "speed")["seconds"])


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
mnist = arguments(__doc__).parse_args().data / "mnist"
limit, rates = (
    matrix_product_gflops(),
    {width: our_rate(mnist, width, epochs) for width, epochs in ((256, 20), (512, 10))},
)
for width, rate in rates.items():
    # The first layer needs no gradient for its input.
    gflops = rate * TRAINING_ROWS * (4 * 784 * width + 6 * width * (width + 10)) / 1e9
    print(f"width {width}: {rate:.2f} epochs/s, {gflops:.0f} GFLOP/s, {gflops / limit:.0%} of NumPy's {limit:.0f}")
stock = fit_rate(mnist, 8)
print(f"model.fit at width 256: {stock:.2f} epochs/s. Ours is {rates[256] / stock:.2f} times that.")
