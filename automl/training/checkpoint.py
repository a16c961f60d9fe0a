"""Save and restore all that training needs in order to go on exactly where it stood."""

import dataclasses
import io
import json
import re
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from automl import migrations
from automl.networks.runtime import keras
from automl.training.loop import Progress, Training

_WORK_PER_SAVE = 30  # seconds of training for each second that a checkpoint takes


class Interrupted(Exception):
    """Training was asked to stop, and its checkpoint is saved."""


class Checkpoint(keras.callbacks.Callback):
    """Saves by elapsed time, and once more before it stops on request. It must be the last callback."""

    def __init__(
        self, training: Training, save: Callable[[bytes], None], interval: float, should_stop: Callable[[], bool]
    ) -> None:
        super().__init__()
        self.training, self.save, self.interval, self.should_stop = training, save, interval, should_stop
        self._due = time.monotonic() + interval

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if epoch + 1 < self.training.recipe.epochs and not self.model.stop_training:
            self.on_train_batch_end(0)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        stopping, began = self.should_stop(), time.monotonic()
        if stopping or began >= self._due:
            self.save(snapshot(self.training))
            took = min(time.monotonic() - began, 20)  # more than that was an outage, not the checkpoint's size
            self._due = time.monotonic() + max(self.interval, _WORK_PER_SAVE * took)
        if stopping:
            raise Interrupted


def snapshot(training: Training) -> bytes:
    progress, names = training.progress, _names(training)
    values = dataclasses.asdict(dataclasses.replace(progress, best_weights=[]))
    header = json.dumps({"format": migrations.version("checkpoint"), "progress": values})
    arrays = {name: variable.numpy() for name, variable in _variables(training, names).items()}
    arrays.update(zip(names["best"], progress.best_weights, strict=False))  # none before the first epoch's end
    file = io.BytesIO()
    np.savez(file, header=np.frombuffer(header.encode(), np.uint8), **arrays)
    return file.getvalue()


def restore(training: Training, content: bytes) -> None:
    arrays, names = np.load(io.BytesIO(content), allow_pickle=False), _names(training)
    saved = {**json.loads(arrays["header"].tobytes()), "arrays": arrays, "names": names}
    migrations.upgrade("checkpoint", saved["format"], saved)
    for name, variable in _variables(training, names).items():
        variable.assign(saved["arrays"][name])
    training.progress = Progress(**saved["progress"])
    if training.progress.best_epoch:
        training.progress.best_weights = [saved["arrays"][name] for name in names["best"]]


def _variables(training: Training, names: dict[str, list[str]]) -> dict[str, Any]:
    optimiser = training.compiled.optimiser
    parts = {
        "model": training.model.variables,  # weights, batch statistics, and each dropout's random state
        "first": optimiser.first_moments,
        "second": optimiser.second_moments,
        "spare": optimiser.spares,
    }
    return {name: variable for part in parts for name, variable in zip(names[part], parts[part], strict=True)}


def _names(training: Training) -> dict[str, list[str]]:
    """For each part of a checkpoint, such as `model:dense/kernel:1` for the second dense layer's kernel.

    Keras numbers layers through the whole process, so they are counted again within the model.
    """
    model, counts, own = training.model, Counter[str](), {}
    for variable in model.variables:
        path = re.sub(r"_\d+/", "/", variable.path)
        own[id(variable)] = f"{path}:{counts[path]}"
        counts[path] += 1
    parts = {
        "model": model.variables,
        "first": model.trainable_variables,
        "second": model.trainable_variables,
        "spare": model.trainable_variables if training.compiled.optimiser.spares else [],
        "best": model.weights,
    }
    return {part: [f"{part}:{own[id(variable)]}" for variable in variables] for part, variables in parts.items()}
