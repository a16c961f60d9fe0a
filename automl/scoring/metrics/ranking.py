"""How well the probabilities rank rows: for the positive class, or averaged over more than two."""

from collections.abc import Callable

import numpy as np

from automl.scoring.decisions import Cuts, Weights
from automl.scoring.metrics.metric import Metric, as_given
from automl.spec.encoding import Target


def _metric(meaning: str, of_cuts: Callable[[Cuts], float]) -> Metric:
    def total(answers: np.ndarray, probabilities: np.ndarray, weights: Weights, target: Target) -> float:
        present = [label for label in np.unique(answers) if label < target.outputs]
        if len(present) < 2:
            return np.nan
        labels = present if target.positive is None else [target.positive]
        return float(np.mean([of_cuts(Cuts.of(answers == each, probabilities[:, each], weights)) for each in labels]))

    return Metric(task="classification", maximize=True, meaning=meaning, per_row=as_given, total=total, least_rows=5)


def _area(cuts: Cuts) -> float:
    hits, false_alarms = np.append(0, cuts.hits), np.append(0, cuts.called - cuts.hits)
    return float(np.trapezoid(hits, false_alarms) / (cuts.positives * cuts.negatives))


def _average_precision(cuts: Cuts) -> float:
    return float(np.diff(cuts.hits, prepend=0) @ (cuts.hits / cuts.called) / cuts.positives)


ROC_AUC = _metric("the chance that a row of a class is ranked above a row outside it", _area)
AVERAGE_PRECISION = _metric(
    "the precision among the rows that are ranked as high as a row of the class", _average_precision
)
