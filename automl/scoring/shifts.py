"""Whether two samples are spread alike over some bins."""

import math
from statistics import NormalDist

import numpy as np

_LEAST_EXPECTED = 5  # rows of a bin in the smaller sample. Rarer bins count as one
_COMMON = 0.02  # of the rows
_DIGITS = 4


def edges_of(values: np.ndarray, parts: int) -> tuple[float, ...]:
    """A value that many rows have is an edge itself. Any other edge is rounded, and lies between two values."""
    if not len(values):
        return ()
    values = _rounded(values)
    edges = np.unique(np.quantile(values, np.arange(1, parts) / parts, method="nearest"))
    is_common = (values[:, None] == edges).sum(axis=0) >= max(_LEAST_EXPECTED, _COMMON * len(values))
    edges = np.where(is_common, edges, (edges.round(2) + 0.5 * 10**-_DIGITS).round(_DIGITS + 1))
    return tuple(np.unique(edges).tolist())


def bins_of(values: np.ndarray, edges: tuple[float, ...]) -> np.ndarray:
    """From 0 to twice the edges. Each edge is a bin of its own, since a great many rows can have one value."""
    values = _rounded(values)
    return np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")


def independence(bins: np.ndarray, units: np.ndarray | None, sampled: float = 1.0) -> float:
    """What a row is worth, from how much more units differ than chance has it. These are a share of all rows."""
    if units is None:
        return 1.0
    (_, bins, in_bin), (_, units, in_unit) = (
        np.unique(each, return_inverse=True, return_counts=True) for each in (bins, units)
    )
    size = np.square(in_unit).sum() / len(units)  # of the unit that a row is in
    excess = size - 1
    if freedom := (len(in_bin) - 1) * (len(in_unit) - 1):
        cells, rows = np.unique(units * len(in_bin) + bins, return_counts=True)
        statistic = len(bins) * ((rows**2 / (in_unit[cells // len(in_bin)] * in_bin[cells % len(in_bin)])).sum() - 1)
        # Twice, as units mostly differ in one way, such as their level, which the mean over all ways understates.
        excess = np.clip(2 * (statistic / freedom - 1), 0, excess)
    return float(1 / (1 + excess / sampled))


def distance(old: np.ndarray, new: np.ndarray) -> float:
    """Of two samples' counts: their total variation."""
    return float(np.abs(old / old.sum() - new / new.sum()).sum() / 2)


def chance_of(old: np.ndarray, new: np.ndarray, independence: float) -> float:
    """That two samples of the same differ this much, by Pearson's test. Each row counts as `independence` of one."""
    counts = independence * np.stack([old, new])
    is_rare = counts.sum(axis=0) * counts.sum(axis=1).min() / counts.sum() < _LEAST_EXPECTED
    counts = np.column_stack([counts[:, ~is_rare], counts[:, is_rare].sum(axis=1)])
    counts = counts[:, counts.any(axis=0)]
    freedom = counts.shape[1] - 1
    if not freedom:
        return 1.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = (np.square(np.maximum(np.abs(counts - expected) - 0.25, 0)) / np.maximum(expected, 1)).sum()
    spread = 2 / (9 * freedom)  # Wilson and Hilferty's normal approximation
    return NormalDist().cdf((1 - spread - (statistic / freedom) ** (1 / 3)) / math.sqrt(spread))


def _rounded(values: np.ndarray) -> np.ndarray:
    """So that a value meets its edge on any machine."""
    return values.astype(np.float64).round(_DIGITS)
