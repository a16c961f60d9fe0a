"""What stock Optuna and KerasTuner share: the data, the search space, and `model.fit` with its callbacks.

The space keeps to what is known to work on MNIST, so that neither wastes its time. Both run in the folder of
`mnist.npz` until they are killed.
"""

import sys
import time
from pathlib import Path

import keras
import numpy as np

SEED = int(sys.argv[1])
_ARRAYS = np.load("mnist.npz")
_INPUTS, _LABELS = _ARRAYS["inputs"] / np.float32(255), _ARRAYS["labels"]


def build(integer, number, choice):
    """Each argument suggests a value as Optuna's `suggest_int`, `suggest_float` and `suggest_categorical` do."""
    dropout, layers = number("dropout", 0.0, 0.3, log=False), [keras.Input((784,))]
    for layer in range(integer("depth", 1, 3, log=False)):
        width = integer(f"width_{layer}", 128, 1024, log=True)
        layers += [keras.layers.Dense(width, choice(f"activation_{layer}", ["relu", "gelu", "silu"]))]
        layers += [keras.layers.Dropout(dropout)]
    model = keras.Sequential([*layers, keras.layers.Dense(10)])
    model.compile(
        keras.optimizers.Adam(number("learning_rate", 3e-4, 3e-3, log=True)),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
        steps_per_execution=32,
    )
    return model


class KeepBest(keras.callbacks.Callback):
    """Saves the network after any epoch that beats all before it on validation, named by the time."""

    best = 0.0  # on the class, because KerasTuner copies callbacks for each trial

    def on_epoch_end(self, epoch, logs):
        if logs["val_accuracy"] > KeepBest.best:
            KeepBest.best, ended = logs["val_accuracy"], time.time()
            keras.Model(self.model.inputs[0], self.model.outputs[0]).save("part.keras")  # without the optimiser's state
            Path("part.keras").rename(f"best-{ended}.keras")


def fit_options(*callbacks):
    return {
        "x": _INPUTS,
        "y": _LABELS,
        "batch_size": 128,
        "validation_split": 0.1,
        "verbose": 0,
        "callbacks": [
            KeepBest(),
            keras.callbacks.ReduceLROnPlateau("val_accuracy", factor=0.3, patience=1),
            keras.callbacks.EarlyStopping("val_accuracy", patience=3),
            *callbacks,
        ],
    }
