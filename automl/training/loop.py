"""The one training loop: compiled epochs over a real Keras model, with Keras callbacks between them."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from automl.data.dataset import Dataset
from automl.networks.build import is_stacked
from automl.networks.runtime import keras
from automl.scoring.metrics import as_loss
from automl.scoring.scores import all_scores, best_threshold, score
from automl.scoring.tasks import TASKS, predictions_of
from automl.spec.recipe import Recipe
from automl.training.compiled import Compiled
from automl.training.optimiser import WARM_UP, learning_rates

_CALL_SECONDS = 1.5  # a longer epoch is cut into several calls, so that a signal is heard in time
_EXPLODED = 1e8  # as a mean loss, where guessing has about 1
_VALIDATION_VALUES = 2**19  # input values in one validation batch


class Diverged(Exception):
    """The loss has exploded, or the predictions are not finite."""


@dataclass
class Progress:
    """Where training stands. With the variables, this is all that a checkpoint needs."""

    step: int = 0
    loss_sum: float = 0.0  # over the rows of the current epoch
    seconds: float = 0.0
    curves: dict[str, list[float]] = field(default_factory=dict)  # one value for each finished epoch
    best_epoch: int = 0  # counted from 1
    best_weights: list[np.ndarray] = field(default_factory=list)
    stopped: bool = False

    @property
    def epochs(self) -> int:
        return len(self.curves.get("loss", ()))


class Training:
    """One model on its way through its schedule.

    All randomness follows from the seed, the step and the model's variables. So the weights do not
    depend on where training paused, or on how epochs were cut into calls.
    """

    def __init__(
        self, model: keras.Model, data: Dataset, recipe: Recipe, metric: str, seed: int, half: bool = False
    ) -> None:
        self.model, self.data, self.recipe, self.metric, self.seed = model, data, recipe, metric, seed
        self.compiled = Compiled(model, data, recipe, seed, half)
        self.progress = Progress()
        self.steps_per_epoch = self.compiled.steps_per_epoch
        self._steps_per_call = 0

    def run(self, callbacks: Sequence[keras.callbacks.Callback] = (), last_epoch: int | None = None) -> None:
        """Train from where `progress` stands to the end of the schedule, `last_epoch`, or a callback's stop."""
        hooks = keras.callbacks.CallbackList(list(callbacks), model=self.model, epochs=self.recipe.epochs, verbose=0)
        self.model.stop_training = self.progress.stopped
        self._clock = time.monotonic()
        hooks.on_train_begin()
        for epoch in range(self.progress.step // self.steps_per_epoch, last_epoch or self.recipe.epochs):
            if self.model.stop_training:
                break
            hooks.on_epoch_begin(epoch)
            self._train_epoch(epoch, callbacks)
            hooks.on_epoch_end(epoch, self._close_epoch())
        hooks.on_train_end()

    def batches(self, epoch: int) -> np.ndarray:
        """The epoch's rows: (steps, rows), or (steps, rows, members) for a stacked model.

        The last batch is filled up from the first.
        """
        random, shape = np.random.default_rng([self.seed, epoch]), (self.steps_per_epoch, self.compiled.batch_size)
        orders = [np.resize(random.permutation(rows), shape) for rows in self.data.training_rows]
        return np.stack(orders, axis=2) if is_stacked(self.model) else orders[0]

    def validation_outputs(self) -> np.ndarray:
        """Each validation row's outputs from the member that did not train on it, fold after fold."""
        folds = self.data.validation_rows
        rows = np.stack([np.resize(fold, max(map(len, folds))) for fold in folds], axis=1)
        size = max(
            1,
            min(
                1024,
                self.compiled.most_rows,
                _VALIDATION_VALUES // (max(1, math.prod(self.data.shape.inputs)) * len(folds)),
            ),
        )
        chunks = np.split(rows if is_stacked(self.model) else rows[:, 0], range(size, len(rows), size))
        outputs = np.concatenate([self.compiled.evaluate(chunk) for chunk in chunks]).reshape(*rows.shape, -1)
        return np.concatenate([outputs[: len(fold), member] for member, fold in enumerate(folds)])

    def scores(self, outputs: np.ndarray, names: Sequence[str] = ()) -> tuple[dict[str, float], float | None]:
        """The named validation metrics, or all that apply, and the threshold if one was tuned."""
        answers, weights, target = self.data.validation_answers, self.data.validation_weights, self.data.target
        predictions = predictions_of(outputs, target)
        threshold = best_threshold(self.metric, answers, predictions, target, weights)
        if not names:
            return all_scores(self.metric, answers, predictions, target, threshold, weights), threshold
        return {name: score(name, answers, predictions, target, threshold, weights) for name in names}, threshold

    def _train_epoch(self, epoch: int, callbacks: Sequence[keras.callbacks.Callback]) -> None:
        progress, size, batches = self.progress, self.compiled.batch_size, self.batches(epoch)
        start, end = epoch * self.steps_per_epoch, (epoch + 1) * self.steps_per_epoch
        while progress.step < end:
            count = min(self._steps_per_call or 8, max(1, self.compiled.most_rows // size))
            steps = np.arange(progress.step, min(end, progress.step + count))
            rates = learning_rates(self.recipe, steps, self.recipe.epochs * self.steps_per_epoch)
            began = time.monotonic()
            progress.loss_sum += size * self.compiled.train(batches[steps - start], rates, progress.step)
            self._steps_per_call = max(1, int(_CALL_SECONDS * len(steps) / (time.monotonic() - began)))
            progress.step += len(steps)
            if not progress.loss_sum < _EXPLODED * len(batches) * size:  # true for NaN too
                raise Diverged
            if progress.step < end:
                self._count_time()
                for callback in callbacks:  # directly: a CallbackList may hand batch hooks to another thread
                    callback.on_train_batch_end(progress.step - start - 1, {})

    def _close_epoch(self) -> dict[str, float]:
        progress, task = self.progress, TASKS[self.data.target.task]
        logs = {"loss": progress.loss_sum / (self.steps_per_epoch * self.compiled.batch_size)}
        progress.loss_sum = 0.0
        if len(self.data.validation_answers):
            outputs = self.validation_outputs()
            if not np.isfinite(outputs).all():
                raise Diverged
            scores, _ = self.scores(outputs, [self.metric, task.error])
            logs["val_loss"] = task.training_loss(scores[task.error], self.data.target)
            logs[f"val_{self.metric}"] = scores[self.metric]
        for name, value in logs.items():
            progress.curves.setdefault(name, []).append(value)
        self._count_time()
        return logs

    def _count_time(self) -> None:
        now = time.monotonic()
        self.progress.seconds += now - self._clock
        self._clock = now


class EarlyStopping(keras.callbacks.Callback):
    """Stops after `patience` epochs without a better score, and ends on the best epoch's weights.

    Unlike Keras's own, it keeps its state in `Progress`, where a checkpoint finds it.
    """

    def __init__(self, training: Training, patience: int | None) -> None:
        super().__init__()
        self.training, self.patience = training, patience

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        progress = self.training.progress
        if not progress.best_epoch or self._rank(epoch) < self._rank(progress.best_epoch - 1):
            progress.best_epoch, progress.best_weights = epoch + 1, self.model.get_weights()
        elif 0 < self._patience() <= epoch + 1 - progress.best_epoch:
            self.model.stop_training = progress.stopped = True

    def on_train_end(self, logs: dict[str, float] | None = None) -> None:
        self.model.set_weights(self.training.progress.best_weights)

    def _patience(self) -> float:
        """Under a decaying rate the gains come late, so by default only a long drought stops a trial.

        Averaged weights have those gains early. Once they have peaked, the network is overfitting.
        """
        if self.patience is not None:
            return self.patience
        recipe, best = self.training.recipe, self.training.progress.best_epoch
        drought = min(recipe.epochs // 2, 1.5 * best) if recipe.averaging else recipe.epochs // 2
        return max(5, WARM_UP * recipe.epochs, drought)

    def _rank(self, epoch: int) -> tuple[float, float]:
        curves, metric = self.training.progress.curves, self.training.metric
        return as_loss(metric, curves[f"val_{metric}"][epoch]), curves["val_loss"][epoch]
