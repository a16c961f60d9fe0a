"""What a network's outputs mean in each task.

An answer is a class index or a number. A prediction is a row of class probabilities, or a number.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from automl.spec.choices import TaskName
from automl.spec.encoding import Target


class Task(NamedTuple):
    link: Callable[[np.ndarray, Target], np.ndarray]  # from outputs (rows, outputs) to predictions
    guess: Callable[[Target, int], np.ndarray]  # the predictions of someone who knows only the training answers
    error: str  # the metric that moves with every row, and that training lowers
    training_loss: Callable[[float, Target], float]  # that metric's value, on the scale of the training loss


def _probabilities(outputs: np.ndarray, target: Target) -> np.ndarray:
    odds = np.exp(outputs - outputs.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _numbers(outputs: np.ndarray, target: Target) -> np.ndarray:
    numbers = outputs[:, 0] * target.spread + target.mean
    return np.maximum(numbers, 0) if target.never_negative else numbers


TASKS: dict[TaskName, Task] = {
    "classification": Task(
        link=_probabilities,
        guess=lambda target, rows: np.tile(target.shares, (rows, 1)),
        error="log_loss",
        training_loss=lambda log_loss, target: log_loss,
    ),
    "regression": Task(
        link=_numbers,
        guess=lambda target, rows: np.full(rows, target.mean),
        error="rmse",
        training_loss=lambda rmse, target: (rmse / target.spread) ** 2,
    ),
}


def predictions_of(outputs: np.ndarray, target: Target) -> np.ndarray:
    """A network's outputs as probabilities, or as numbers in the target's unit."""
    return TASKS[target.task].link(outputs.astype(np.float64), target)
