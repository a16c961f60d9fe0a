"""Accuracy, over the rows and over the classes."""

import numpy as np

from automl.scoring.decisions import Weights
from automl.scoring.metrics.metric import Metric, called_classes, class_counts, mean
from automl.spec.encoding import Target


def _balanced(answers: np.ndarray, called: np.ndarray, weights: Weights, target: Target) -> float:
    rows, _, hits = class_counts(answers, called, weights, target)
    return float(np.mean(hits[rows > 0] / rows[rows > 0]))


ACCURACY = Metric(
    task="classification",
    maximize=True,
    meaning="the share of predictions that are right",
    per_row=called_classes,
    total=lambda answers, called, weights, target: mean(called == answers, weights),
    scale="rows",
)
BALANCED_ACCURACY = Metric(
    task="classification",
    maximize=True,
    meaning="the share of each class that is found, averaged over the classes",
    per_row=called_classes,
    total=_balanced,
    cut_quality=lambda cuts: cuts.hits / cuts.positives - (cuts.called - cuts.hits) / cuts.negatives,
)
