"""What a metric is made of."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from automl.scoring.decisions import decide
from automl.spec.choices import TaskName
from automl.spec.encoding import Target


class Cuts(NamedTuple):
    """For each number of rows that could be called positive, the likeliest first."""

    called: np.ndarray
    hits: np.ndarray
    positives: int
    negatives: int


class Metric(NamedTuple):
    """A score is `total` of `per_row`. They are apart so that an interval repeats only the second step."""

    task: TaskName
    maximize: bool
    meaning: str  # completes "This is ..."
    per_row: Callable[[np.ndarray, np.ndarray, Target, float | None], np.ndarray]  # answers, predictions, threshold
    total: Callable[[np.ndarray, np.ndarray, Target], float]  # answers, per_row. NaN where it is undefined
    cut_quality: Callable[[Cuts], np.ndarray] | None = None  # where it depends on a threshold: higher is better
    scale: Literal["rows", "share", "size", "one minus size"] = "share"  # "rows" is a share of the rows
    least_rows: int = 0  # of at least two classes, below which it is not stated
    judge: str | None = None  # the metric by which to compare it with guessing, if guessing is perfect in this one

    @property
    def direction(self) -> str:
        return "maximize" if self.maximize else "minimize"


def called_classes(answers: np.ndarray, predictions: np.ndarray, target: Target, threshold: float | None) -> np.ndarray:
    """The `per_row` of a metric that looks at decisions alone."""
    return decide(predictions, target, threshold)


def class_counts(answers: np.ndarray, called: np.ndarray, target: Target) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each class: its rows, the calls for it, and the right calls."""
    classes = max(target.outputs, int(answers.max()) + 1)
    return (
        np.bincount(answers, minlength=classes),
        np.bincount(called, minlength=classes),
        np.bincount(answers[called == answers], minlength=classes),
    )
