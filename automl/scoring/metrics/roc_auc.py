"""The area under the ROC curve: of the positive class, or averaged over more than two."""

import numpy as np

from automl.scoring.metrics.metric import Metric
from automl.spec.encoding import Target


def _total(answers: np.ndarray, probabilities: np.ndarray, target: Target) -> float:
    present = [label for label in np.unique(answers) if label < target.outputs]
    if len(present) < 2:
        return np.nan
    labels = present if target.positive is None else [target.positive]
    return float(np.mean([_area(answers == label, probabilities[:, label]) for label in labels]))


def _area(positive: np.ndarray, chances: np.ndarray) -> float:
    """The chance that a positive row outranks a negative one, with ties as halves."""
    others, own = np.sort(chances[~positive]), chances[positive]
    beaten = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
    return float(beaten.mean() / (2 * len(others)))


ROC_AUC = Metric(
    task="classification",
    maximize=True,
    meaning="the chance that a row of a class is ranked above a row outside it",
    per_row=lambda answers, probabilities, target, threshold: probabilities,
    total=_total,
    least_rows=5,
)
