"""Precision, recall and F1: of the positive class, or averaged over more than two."""

import numpy as np

from automl.scoring.decisions import Weights
from automl.scoring.metrics.metric import Metric, called_classes, class_counts
from automl.spec.encoding import Target


def _metric(meaning: str, recall_share: float, beta: float) -> Metric:
    """Hits over a mix of a class's rows and the calls for it. Its threshold is that of the best F-`beta`."""

    def total(answers: np.ndarray, called: np.ndarray, weights: Weights, target: Target) -> float:
        rows, calls, hits = class_counts(answers, called, weights, target)
        each = hits / np.maximum(recall_share * rows + (1 - recall_share) * calls, 1e-300)
        return float(each[rows + calls > 0].mean() if target.positive is None else each[target.positive])

    return Metric(
        task="classification",
        maximize=True,
        meaning=meaning,
        per_row=called_classes,
        total=total,
        cut_quality=lambda cuts: cuts.hits / (beta**2 * cuts.positives + cuts.called),
    )


F1 = _metric("a balance of precision and recall", recall_share=0.5, beta=1)
# Alone, each of these would be perfect at a useless threshold.
PRECISION = _metric("the share of the calls for a class that are right", recall_share=0, beta=0.5)
RECALL = _metric("the share of a class that is found", recall_share=1, beta=2)._replace(judge="balanced_accuracy")
