"""Score predictions by a metric's name."""

from collections.abc import Callable, Mapping

import numpy as np

from automl.scoring.decisions import Cuts, Weights
from automl.scoring.metrics import as_loss, metric_named, metrics_of
from automl.scoring.tasks import TASKS
from automl.spec.encoding import Target
from automl.spec.own import OwnMetric


def score(
    metric: str,
    answers: np.ndarray,
    predictions: np.ndarray,
    target: Target,
    threshold: float | None = None,
    weights: Weights = None,
) -> float:
    """NaN when the metric is undefined for these answers. An answer past the known classes is always missed."""
    entry = metric_named(metric)
    return entry.total(answers, entry.per_row(answers, predictions, target, threshold), weights, target)


def all_scores(
    metric: str,
    answers: np.ndarray,
    predictions: np.ndarray,
    target: Target,
    threshold: float | None = None,
    weights: Weights = None,
) -> dict[str, float]:
    """By every metric of the task, and by this one."""
    names = dict.fromkeys([*metrics_of(target.task), metric])
    scores = {str(name): score(name, answers, predictions, target, threshold, weights) for name in names}
    return {name: value for name, value in scores.items() if np.isfinite(value)}


def stored_metric(metric: str, target: Target) -> str:
    """The one to score by where a function of the user's is not at hand."""
    return TASKS[target.task].error if isinstance(metric, OwnMetric) else metric


def has_threshold(metric: str, target: Target) -> bool:
    return target.positive is not None and metric_named(metric).cut_quality is not None


def best_threshold(
    metric: str, answers: np.ndarray, probabilities: np.ndarray, target: Target, weights: Weights = None
) -> float | None:
    """The probability above which to call the positive class, for a metric that depends on it."""
    quality = metric_named(metric).cut_quality
    if target.positive is None or quality is None:
        return None
    cuts = Cuts.of(answers == target.positive, probabilities[:, target.positive], weights)
    if len(cuts.called) < 2 or not cuts.positives or (answers == target.positive).all():
        return None
    return float(cuts.thresholds[quality(cuts)[:-1].argmax()])


def ranking(metric: str, target: Target) -> Callable[[Mapping[str, float]], tuple[float, float]]:
    """A key that puts the best scores first. Where the metric ties, as accuracy often does, a finer one decides."""
    return lambda scores: (as_loss(metric, scores[metric]), scores[TASKS[target.task].error])
