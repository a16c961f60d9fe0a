"""How far a score may be from the one on new rows, and whether one model is clearly better than another.

Both come from a jackknife: the score again and again, each time without one block of independent units.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from automl.scoring.decisions import Weights, of_rows
from automl.scoring.metrics import as_loss, metric_named
from automl.spec.encoding import Target

_MOST_BLOCKS, _LEAST_BLOCKS = 200, 25
_WORK = 1e7  # values that all the repeats together may look at
_Z = 1.959964
_STUDENT = {1: 12.706, 1.5: 6.017, 2: 4.303, 3: 3.182, 4: 2.776, 6: 2.447, 10: 2.228, 30: 2.042, np.inf: _Z}  # 97.5%


class Estimate(NamedTuple):
    value: float
    left_out: Sequence[float]  # for each block. The same rows and units give the same blocks


def estimate(
    metric: str,
    answers: np.ndarray,
    predictions: np.ndarray,
    target: Target,
    threshold: float | None = None,
    units: np.ndarray | None = None,
    weights: Weights = None,
) -> Estimate:
    """Rows with one code in `units` are not independent."""
    entry = metric_named(metric)
    per_row = entry.per_row(answers, predictions, target, threshold)
    units = np.arange(len(answers)) if units is None else units
    count = min(units.max() + 1, int(np.clip(_WORK / per_row.size, _LEAST_BLOCKS, _MOST_BLOCKS)))
    blocks = np.random.RandomState(0).permutation(units.max() + 1)[units] % count
    kept = [blocks != block for block in range(count)] if count > 1 else []
    left_out = [entry.total(answers[rows], per_row[rows], of_rows(weights, rows), target) for rows in kept]
    return Estimate(entry.total(answers, per_row, weights, target), left_out)


def interval(
    metric: str,
    found: Estimate,
    answers: np.ndarray,
    target: Target,
    units: np.ndarray | None = None,
    weights: Weights = None,
) -> tuple[float, float] | None:
    """A 95% interval, which keeps to the metric's range. None from a single unit."""
    entry, value = metric_named(metric), found.value
    if entry.scale == "rows" and units is None and weights is None:
        return _wilson(value, len(answers))
    if not found.left_out or np.isnan(value):
        return None
    reach = _reach(np.array(found.left_out))
    if entry.scale == "any":
        return (value - reach, value + reach) if np.isfinite(reach) else None
    if entry.scale == "size":
        return _around_size(value, reach)
    if entry.scale == "one minus size":
        low, high = _around_size(1 - value, reach)
        return 1 - high, 1 - low
    # A share: as sure as the number of independent rows that would have this spread.
    if reach > 1e-12 and 0 < value < 1:
        return _wilson(value, min(len(answers), value * (1 - value) * (_Z / reach) ** 2))
    units = np.arange(len(answers)) if units is None else units
    if entry.scale == "share" and target.positive is not None:
        return _wilson(value, max(1, min(len(np.unique(units[answers == label])) for label in (0, 1))))
    return _wilson(value, int(units.max()) + 1)


def is_clearly_better(metric: str, first: Estimate, second: Estimate) -> bool:
    """A paired test of two models on the same rows, which an equally good one passes once in 40 times."""
    if not first.left_out or len(first.left_out) != len(second.left_out):
        return False
    lead = as_loss(metric, second.value) - as_loss(metric, first.value)
    return bool(lead > _reach(np.subtract(first.left_out, second.left_out)))


def difference(first: Estimate, second: Estimate) -> tuple[float, float] | None:
    """A paired 95% interval of the second's value less the first's. None from a single unit."""
    reach = _reach(np.subtract(second.left_out, first.left_out))
    return (second.value - first.value - reach, second.value - first.value + reach) if np.isfinite(reach) else None


def _reach(left_out: np.ndarray) -> float:
    """Half the width of the interval. Where a few blocks make most of the spread, it counts as if from a few."""
    left_out = left_out[np.isfinite(left_out)]
    count = len(left_out)
    if count < 2:
        return np.inf
    squares = (left_out - left_out.mean()) ** 2
    if not squares.any():
        return 0.0
    unevenness = ((squares - squares.mean()) ** 2).sum() / squares.sum() ** 2
    # Errors are skewed, and a handful of blocks seldom shows how far, so they count half.
    freedom = max(1, min(2 / max(unevenness, 1e-12), (count - 1) / 2))
    student = np.interp(-1 / freedom, [-1 / known for known in _STUDENT], list(_STUDENT.values()))
    return float(student * np.sqrt((count - 1) / count * squares.sum()))


def _around_size(size: float, reach: float) -> tuple[float, float]:
    """A size is more often far above its estimate than far below."""
    factor = float(np.exp(min(reach / size, 10))) if size else 1.0
    return size / factor, size * factor


def _wilson(share: float, rows: float) -> tuple[float, float]:
    rows = max(rows, 1e-6)
    middle = share + _Z**2 / (2 * rows)
    reach = _Z * np.sqrt(share * (1 - share) / rows + (_Z / (2 * rows)) ** 2)
    low, high = (middle - reach) / (1 + _Z**2 / rows), (middle + reach) / (1 + _Z**2 / rows)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))
