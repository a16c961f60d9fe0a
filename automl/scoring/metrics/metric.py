"""What a metric is made of."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from automl.scoring.decisions import Cuts, Weights, decide
from automl.spec.choices import TaskName
from automl.spec.encoding import Target


class Metric(NamedTuple):
    """A score is `total` of `per_row`. They are apart so that an interval repeats only the second step."""

    task: TaskName | None  # None for the user's own
    maximize: bool
    meaning: str  # completes "This is ..."
    per_row: Callable[[np.ndarray, np.ndarray, Target, float | None], np.ndarray]  # answers, predictions, threshold
    total: Callable[[np.ndarray, np.ndarray, Weights, Target], float]  # answers, per_row. NaN where it is undefined
    cut_quality: Callable[[Cuts], np.ndarray] | None = None  # where it depends on a threshold: higher is better
    scale: Literal["rows", "share", "size", "one minus size", "any"] = "share"  # "rows" is a share of the rows
    least_rows: int = 0  # of at least two classes, below which it is not stated
    judge: str | None = None  # the metric by which to compare it with guessing, if guessing is perfect in this one

    @property
    def direction(self) -> str:
        return "maximize" if self.maximize else "minimize"


def called_classes(answers: np.ndarray, predictions: np.ndarray, target: Target, threshold: float | None) -> np.ndarray:
    """The `per_row` of a metric that looks at decisions alone."""
    return decide(predictions, target, threshold)


def as_given(answers: np.ndarray, predictions: np.ndarray, target: Target, threshold: float | None) -> np.ndarray:
    """The `per_row` of a metric that needs all predictions together."""
    return predictions


def mean(values: np.ndarray, weights: Weights) -> float:
    return float(np.average(values, weights=weights))


def class_counts(
    answers: np.ndarray, called: np.ndarray, weights: Weights, target: Target
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each class: its rows, the calls for it, and the right calls."""
    classes, is_right = max(target.outputs, int(answers.max()) + 1), called == answers
    return (
        np.bincount(answers, weights, classes),
        np.bincount(called, weights, classes),
        np.bincount(answers, is_right if weights is None else is_right * weights, classes),
    )
