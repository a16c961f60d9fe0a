"""The log loss."""

import numpy as np

from automl.scoring.metrics.metric import Metric, mean
from automl.spec.encoding import Target

_TINY = 1e-15


def _surprise(answers: np.ndarray, probabilities: np.ndarray, target: Target, threshold: float | None) -> np.ndarray:
    known = answers < target.outputs
    given = probabilities[np.arange(len(answers)), np.where(known, answers, 0)]
    return -np.log(np.maximum(np.where(known, given, 0), _TINY))


LOG_LOSS = Metric(
    task="classification",
    maximize=False,
    meaning="how far the predicted probabilities are from what happened",
    per_row=_surprise,
    total=lambda answers, surprise, weights, target: abs(mean(surprise, weights)),
    scale="size",
)
