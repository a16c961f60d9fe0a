"""Scores of predictions. They run after every epoch and in every bootstrap draw, hence plain NumPy.

A prediction is a row of class probabilities, or a number. The tests compare each score with scikit-learn's.
"""

from collections.abc import Iterable

import numpy as np

from automl.spec.choices import METRICS
from automl.spec.encoding import Target

_TINY = 1e-15
_DRAWS = 1000
_Z = 1.959964


def predictions_of(outputs: np.ndarray, target: Target) -> np.ndarray:
    """A network's outputs (rows, outputs) as probabilities, or as numbers in the target's unit."""
    outputs = outputs.astype(np.float64)
    if target.task == "regression":
        numbers = outputs[:, 0] * target.spread + target.mean
        return np.maximum(numbers, 0) if target.never_negative else numbers
    odds = np.exp(outputs - outputs.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def decide(probabilities: np.ndarray, target: Target, threshold: float | None = None) -> np.ndarray:
    if threshold is None or target.positive is None:
        return probabilities.argmax(axis=1)
    return np.where(probabilities[:, target.positive] >= threshold, target.positive, 1 - target.positive)


def score(
    metric: str, answers: np.ndarray, predictions: np.ndarray, target: Target, threshold: float | None = None
) -> float:
    """NaN when the metric is undefined for these answers. An answer past the known classes is always missed."""
    return _aggregate(metric, answers, _per_row(metric, answers, predictions, target, threshold), target)


def all_scores(
    answers: np.ndarray, predictions: np.ndarray, target: Target, threshold: float | None = None
) -> dict[str, float]:
    names = [name for name, metric in METRICS.items() if metric.task == target.task]
    scores = {name: score(name, answers, predictions, target, threshold) for name in names}
    return {name: value for name, value in scores.items() if np.isfinite(value)}


def best_threshold(metric: str, answers: np.ndarray, probabilities: np.ndarray, target: Target) -> float | None:
    """The probability above which to call the positive class, for a metric that depends on it.

    Precision and recall alone would be perfect at a useless extreme, so they take the best F0.5 and F2.
    """
    if target.positive is None or not METRICS[metric].tunes_threshold:
        return None
    order = np.argsort(-probabilities[:, target.positive], kind="stable")
    chances, hits = probabilities[order, target.positive], np.cumsum(answers[order] == target.positive)
    called, positives = np.arange(1, len(order) + 1), hits[-1]
    cuts = np.flatnonzero(np.diff(chances) < 0)
    if not len(cuts) or positives in (0, len(order)):
        return None
    if metric == "balanced_accuracy":
        quality = hits / positives - (called - hits) / (len(order) - positives)
    else:
        quality = hits / ({"precision": 0.25, "f1": 1, "recall": 4}[metric] * positives + called)
    cut = cuts[quality[cuts].argmax()]
    return float(chances[cut : cut + 2].mean())


def constant_predictions(target: Target, rows: int) -> np.ndarray:
    """What someone predicts who knows only the training rows' answers."""
    return np.full(rows, target.mean) if target.task == "regression" else np.tile(target.shares, (rows, 1))


def interval(
    metric: str,
    answers: np.ndarray,
    predictions: np.ndarray,
    target: Target,
    threshold: float | None = None,
    units: np.ndarray | None = None,
) -> tuple[float, float]:
    """A 95% interval: Wilson's for the accuracy of independent rows, else a bootstrap over rows or units."""
    per_row = _per_row(metric, answers, predictions, target, threshold)
    value, rows = _aggregate(metric, answers, per_row, target), len(answers)
    if metric == "accuracy" and units is None:
        middle, reach = (value + _Z**2 / (2 * rows), _Z * np.sqrt(value * (1 - value) / rows + (_Z / (2 * rows)) ** 2))
        return float((middle - reach) / (1 + _Z**2 / rows)), float(min(1, (middle + reach) / (1 + _Z**2 / rows)))

    random = np.random.default_rng(0)
    draws = int(np.clip(1e7 / per_row.size, 50, _DRAWS))
    values = [
        _aggregate(metric, answers[drawn], per_row[drawn], target) for drawn in _draws(rows, units, draws, random)
    ]
    values = [drawn for drawn in values if np.isfinite(drawn)] or [value]
    if draws < _DRAWS:  # too few draws for their tails, and so many rows that the score is normal
        reach = _Z * float(np.std(values, ddof=1))
        return value - reach, value + reach
    low, high = np.quantile(values, [0.025, 0.975])
    return float(min(low, value)), float(max(high, value))


def _draws(rows: int, units: np.ndarray | None, count: int, random: np.random.Generator) -> Iterable[np.ndarray]:
    for _ in range(count):
        if units is None:
            yield random.integers(rows, size=rows)
        else:
            distinct = units.max() + 1
            times = np.bincount(random.integers(distinct, size=distinct), minlength=distinct)
            yield np.repeat(np.arange(rows), times[units])


def _per_row(
    metric: str, answers: np.ndarray, predictions: np.ndarray, target: Target, threshold: float | None
) -> np.ndarray:
    """The part of the predictions that the metric depends on."""
    if target.task == "regression":
        return predictions - answers
    if metric == "roc_auc":
        return predictions
    if metric == "log_loss":
        known = answers < predictions.shape[1]
        return -np.log(np.maximum(predictions[np.arange(len(answers)), answers * known] * known, _TINY))
    return decide(predictions, target, threshold)


def _aggregate(metric: str, answers: np.ndarray, per_row: np.ndarray, target: Target) -> float:
    match metric:
        case "rmse":
            return float(np.sqrt(np.mean(per_row**2)))
        case "mae" | "log_loss":
            return float(np.mean(np.abs(per_row)))
        case "r2":
            return float(1 - np.mean(per_row**2) / answers.var()) if answers.var() else np.nan
        case "accuracy":
            return float(np.mean(per_row == answers))
        case "roc_auc":
            present = [label for label in np.unique(answers) if label < per_row.shape[1]]
            if len(present) < 2:
                return np.nan
            labels = present if target.positive is None else [target.positive]
            return float(np.mean([_area(answers == label, per_row[:, label]) for label in labels]))

    classes = max(target.outputs, int(answers.max()) + 1)
    actual, called = np.bincount(answers, minlength=classes), np.bincount(per_row, minlength=classes)
    hits = np.bincount(answers[per_row == answers], minlength=classes)
    if metric == "balanced_accuracy":
        return float(np.mean(hits[actual > 0] / actual[actual > 0]))
    below = {"precision": called, "recall": actual, "f1": (called + actual) / 2}[metric]
    each = hits / np.maximum(below, 0.5)
    return float(each[actual + called > 0].mean() if target.positive is None else each[target.positive])


def _area(positive: np.ndarray, chances: np.ndarray) -> float:
    """The chance that a positive row outranks a negative one, with ties as halves."""
    others, own = np.sort(chances[~positive]), chances[positive]
    beaten = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
    return float(beaten.mean() / (2 * len(others)))
