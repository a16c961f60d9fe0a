"""The size of the errors in a number."""

import numpy as np

from automl.scoring.decisions import Weights
from automl.scoring.metrics.metric import Metric, mean
from automl.spec.encoding import Target


def _errors(answers: np.ndarray, predictions: np.ndarray, target: Target, threshold: float | None) -> np.ndarray:
    return predictions - answers


def _explained(answers: np.ndarray, errors: np.ndarray, weights: Weights, target: Target) -> float:
    if not np.ptp(answers):
        return np.nan
    return 1 - mean(errors**2, weights) / mean((answers - mean(answers, weights)) ** 2, weights)


RMSE = Metric(
    task="regression",
    maximize=False,
    meaning="the typical size of an error, with large errors counting more",
    per_row=_errors,
    total=lambda answers, errors, weights, target: mean(errors**2, weights) ** 0.5,
    scale="size",
)
MAE = Metric(
    task="regression",
    maximize=False,
    meaning="the average size of an error",
    per_row=_errors,
    total=lambda answers, errors, weights, target: mean(np.abs(errors), weights),
    scale="size",
)
R2 = Metric(
    task="regression",
    maximize=True,
    meaning="the share of the target's variation that is explained",
    per_row=_errors,
    total=_explained,
    scale="one minus size",
)
