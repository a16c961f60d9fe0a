"""All that is said of a model on rows that it has not seen: its scores, their interval, and a baseline."""

import numpy as np

from automl.scoring.decisions import Weights, decide, of_rows
from automl.scoring.intervals import estimate, interval, is_clearly_better
from automl.scoring.metrics import METRICS, metric_named
from automl.scoring.scores import all_scores, has_threshold, score
from automl.scoring.tasks import TASKS
from automl.spec.encoding import Target
from automl.spec.result import Scores


def evaluate(
    metric: str,
    answers: np.ndarray,
    predictions: np.ndarray,
    target: Target,
    threshold: float | None,
    units: np.ndarray | None = None,
    repeated: np.ndarray | None = None,
    weights: Weights = None,
) -> Scores:
    """Rows with one code in `units` are not independent. `repeated` marks those that stand in training too."""
    values = all_scores(metric, answers, predictions, target, threshold, weights)
    repeated = np.zeros(len(answers), bool) if repeated is None else repeated
    scores = Scores(
        rows=len(answers),
        metrics={name: value for name, value in values.items() if _has_enough_rows(name, answers, target)},
        interval=None,
        baseline=None,
        confusion=_confusion(answers, decide(predictions, target, threshold), weights) if target.classes else (),
        repeated_rows=int(repeated.sum()),
    )
    if metric not in scores.metrics:
        return scores

    # Guessing may choose its threshold too, and for F1 does best by always saying yes.
    guess, always = TASKS[target.task].guess(target, len(answers)), 0.0 if has_threshold(metric, target) else None
    if metric == "mae" and target.median is not None:  # the mean of a skewed target is too easy to beat
        guess = np.full(len(answers), target.median)
    own = estimate(metric, answers, predictions, target, threshold, units, weights)
    baseline = score(metric, answers, guess, target, always, weights)
    judge = (metric_named(metric).judge or metric) if np.isfinite(baseline) else TASKS[target.task].error
    judged = own if judge == metric else estimate(judge, answers, predictions, target, threshold, units, weights)
    fresh = np.nan
    if repeated.any() and not repeated.all():
        fresh = score(
            metric, answers[~repeated], predictions[~repeated], target, threshold, of_rows(weights, ~repeated)
        )
    return scores.replace(
        interval=interval(metric, own, answers, target, units, weights),
        baseline=baseline if np.isfinite(baseline) else None,
        beats_guessing=is_clearly_better(
            judge, judged, estimate(judge, answers, guess, target, always, units, weights)
        ),
        left_out=tuple(own.left_out),
        without_repeated=fresh if np.isfinite(fresh) else None,
    )


def _has_enough_rows(metric: str, answers: np.ndarray, target: Target) -> bool:
    least = METRICS[metric].least_rows if metric in METRICS else 0
    return not least or int(np.sum(np.bincount(answers[target.knows(answers)]) >= least)) >= 2


def _confusion(answers: np.ndarray, called: np.ndarray, weights: Weights) -> tuple[tuple[int, int, float], ...]:
    cells, places = np.unique(np.stack([answers, called], axis=1), axis=0, return_inverse=True)
    counts = np.bincount(places.ravel(), weights).tolist()
    return tuple((actual, predicted, rows) for (actual, predicted), rows in zip(cells.tolist(), counts, strict=True))
