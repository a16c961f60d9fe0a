"""The Brier score."""

import numpy as np

from automl.scoring.metrics.metric import Metric, mean
from automl.spec.encoding import Target


def _squares(answers: np.ndarray, probabilities: np.ndarray, target: Target, threshold: float | None) -> np.ndarray:
    """Of two classes, one counts. Of more, all do."""
    known = answers < target.outputs
    given = np.where(known, probabilities[np.arange(len(answers)), np.where(known, answers, 0)], 0)
    squares = np.square(probabilities).sum(axis=1) - np.square(given) + np.square(1 - given)
    return squares / 2 if target.outputs == 2 else squares


BRIER = Metric(
    task="classification",
    maximize=False,
    meaning="the mean square of the difference between the predicted probabilities and what happened",
    per_row=_squares,
    total=lambda answers, squares, weights, target: max(0.0, mean(squares, weights)),
    scale="size",
)
