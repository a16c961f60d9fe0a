"""Score predictions by a metric's name."""

from collections.abc import Callable, Mapping

import numpy as np

from automl.scoring.metrics import METRICS, as_loss, metrics_of
from automl.scoring.metrics.metric import Cuts
from automl.scoring.tasks import TASKS
from automl.spec.encoding import Target


def score(
    metric: str, answers: np.ndarray, predictions: np.ndarray, target: Target, threshold: float | None = None
) -> float:
    """NaN when the metric is undefined for these answers. An answer past the known classes is always missed."""
    entry = METRICS[metric]
    return entry.total(answers, entry.per_row(answers, predictions, target, threshold), target)


def all_scores(
    answers: np.ndarray, predictions: np.ndarray, target: Target, threshold: float | None = None
) -> dict[str, float]:
    scores = {name: score(name, answers, predictions, target, threshold) for name in metrics_of(target.task)}
    return {name: value for name, value in scores.items() if np.isfinite(value)}


def has_threshold(metric: str, target: Target) -> bool:
    return target.positive is not None and METRICS[metric].cut_quality is not None


def best_threshold(metric: str, answers: np.ndarray, probabilities: np.ndarray, target: Target) -> float | None:
    """The probability above which to call the positive class, for a metric that depends on it."""
    quality = METRICS[metric].cut_quality
    if target.positive is None or quality is None:
        return None
    order = np.argsort(-probabilities[:, target.positive], kind="stable")
    chances, hits = probabilities[order, target.positive], np.cumsum(answers[order] == target.positive)
    positives = int(hits[-1])
    gaps = np.flatnonzero(np.diff(chances) < 0)
    if not len(gaps) or positives in (0, len(order)):
        return None
    best = gaps[quality(Cuts(gaps + 1, hits[gaps], positives, len(order) - positives)).argmax()]
    return float(chances[best : best + 2].mean())


def ranking(metric: str, target: Target) -> Callable[[Mapping[str, float]], tuple[float, float]]:
    """A key that puts the best scores first. Where the metric ties, as accuracy often does, a finer one decides."""
    return lambda scores: (as_loss(metric, scores[metric]), scores[TASKS[target.task].error])
