"""Save and restore all that training needs in order to go on exactly where it stood."""

import dataclasses
import io
import json
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from automl.networks.runtime import keras
from automl.spec.frozen import FORMATS, check_format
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
    progress = dataclasses.replace(training.progress, best_weights=[])
    header = json.dumps({"format": FORMATS["checkpoint"], "progress": dataclasses.asdict(progress)})
    arrays: dict[str, Any] = {f"variable_{i}": variable.numpy() for i, variable in enumerate(_variables(training))}
    arrays |= {f"best_{i}": weights for i, weights in enumerate(training.progress.best_weights)}
    np.savez(file := io.BytesIO(), header=np.frombuffer(header.encode(), np.uint8), **arrays)
    return file.getvalue()


def restore(training: Training, content: bytes) -> None:
    arrays = np.load(io.BytesIO(content), allow_pickle=False)
    header = json.loads(arrays["header"].tobytes())
    check_format("checkpoint", header["format"])
    for index, variable in enumerate(_variables(training)):
        variable.assign(arrays[f"variable_{index}"])
    training.progress = Progress(**header["progress"])
    training.progress.best_weights = [arrays[name] for name in arrays if name.startswith("best_")]


def _variables(training: Training) -> list[Any]:
    """Weights, batch statistics, the state of each dropout's random numbers, and the optimiser's own."""
    return [*training.model.variables, *training.compiled.moments, *training.compiled.spares]
