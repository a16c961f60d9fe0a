"""How far a score may be from the one on new rows."""

from collections.abc import Iterator

import numpy as np

from automl.scoring.metrics import METRICS
from automl.spec.encoding import Target

_DRAWS = 1000
_Z = 1.959964


def interval(
    metric: str,
    answers: np.ndarray,
    predictions: np.ndarray,
    target: Target,
    threshold: float | None = None,
    units: np.ndarray | None = None,
) -> tuple[float, float]:
    """A 95% interval: Wilson's for a share of independent rows, else a bootstrap over rows or units."""
    entry = METRICS[metric]
    per_row = entry.per_row(answers, predictions, target, threshold)
    value = entry.total(answers, per_row, target)
    if entry.is_share and units is None:
        return _wilson(value, len(answers))

    draws = int(np.clip(1e7 / per_row.size, 50, _DRAWS))
    values = [entry.total(answers[drawn], per_row[drawn], target) for drawn in _draws(len(answers), units, draws)]
    values = [drawn for drawn in values if np.isfinite(drawn)] or [value]
    if draws < _DRAWS:  # too few draws for their tails, and so many rows that the score is normal
        reach = _Z * float(np.std(values, ddof=1))
        return value - reach, value + reach
    low, high = np.quantile(values, [0.025, 0.975])
    return float(min(low, value)), float(max(high, value))


def _wilson(share: float, rows: float) -> tuple[float, float]:
    middle = share + _Z**2 / (2 * rows)
    reach = _Z * np.sqrt(share * (1 - share) / rows + (_Z / (2 * rows)) ** 2)
    return float((middle - reach) / (1 + _Z**2 / rows)), float(min(1, (middle + reach) / (1 + _Z**2 / rows)))


def _draws(rows: int, units: np.ndarray | None, count: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(0)
    for _ in range(count):
        if units is None:
            yield random.integers(rows, size=rows)
        else:
            distinct = units.max() + 1
            times = np.bincount(random.integers(distinct, size=distinct), minlength=distinct)
            yield np.repeat(np.arange(rows), times[units])
