"""The size of the errors in a number."""

import numpy as np

from automl.scoring.metrics.metric import Metric
from automl.spec.encoding import Target


def _errors(answers: np.ndarray, predictions: np.ndarray, target: Target, threshold: float | None) -> np.ndarray:
    return predictions - answers


def _explained(answers: np.ndarray, errors: np.ndarray, target: Target) -> float:
    return float(1 - np.mean(errors**2) / answers.var()) if answers.var() else np.nan


RMSE = Metric(
    task="regression",
    maximize=False,
    meaning="the typical size of an error, with large errors counting more",
    per_row=_errors,
    total=lambda answers, errors, target: float(np.sqrt(np.mean(errors**2))),
    scale="size",
)
MAE = Metric(
    task="regression",
    maximize=False,
    meaning="the average size of an error",
    per_row=_errors,
    total=lambda answers, errors, target: float(np.mean(np.abs(errors))),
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
