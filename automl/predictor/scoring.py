"""Score predictions, with an interval and a baseline."""

from collections import Counter

import numpy as np

from automl.data.dataset import TestSet
from automl.spec.encoding import Target
from automl.spec.result import Scores
from automl.training import metrics


def score_rows(rows: TestSet, predictions: np.ndarray, target: Target, metric: str, threshold: float | None) -> Scores:
    answers = rows.answers
    scores = metrics.all_scores(answers, predictions, target, threshold)
    guess = metrics.constant_predictions(target, len(answers))
    repeated = np.zeros(len(answers), bool) if rows.repeated is None else rows.repeated
    fresh = np.nan
    if repeated.any() and not repeated.all():
        fresh = metrics.score(metric, answers[~repeated], predictions[~repeated], target, threshold)
    cells: Counter[tuple[int, int]] = Counter()
    if target.classes:
        cells.update(zip(answers.tolist(), metrics.decide(predictions, target, threshold).tolist(), strict=True))
    defined = metric in scores
    return Scores(
        rows=len(answers),
        metrics=scores,
        interval=metrics.interval(metric, answers, predictions, target, threshold, rows.units) if defined else None,
        baseline=metrics.score(metric, answers, guess, target) if defined else None,
        confusion=tuple((*cell, count) for cell, count in sorted(cells.items())),
        repeated_rows=int(repeated.sum()),
        without_repeated=fresh if np.isfinite(fresh) else None,
    )
