"""From probabilities to a class."""

from typing import NamedTuple

import numpy as np

from automl.spec.encoding import Target

Weights = np.ndarray | None  # how much each row counts. None is 1 for all


class Cuts(NamedTuple):
    """What each threshold would call positive, from the highest to the one that calls all. Rows count by weight."""

    chances: np.ndarray  # the lowest among the called rows
    called: np.ndarray
    hits: np.ndarray
    positives: float
    negatives: float

    @classmethod
    def of(cls, is_positive: np.ndarray, chances: np.ndarray, weights: Weights) -> Cuts:
        order = np.argsort(-chances)
        chances, counts = chances[order], np.ones(len(order)) if weights is None else weights[order]
        ends = np.flatnonzero(np.append(chances[1:] < chances[:-1], True))
        called, hits = np.cumsum(counts)[ends], np.cumsum(counts * is_positive[order])[ends]
        return cls(chances[ends], called, hits, float(hits[-1]), float(called[-1] - hits[-1]))

    @property
    def thresholds(self) -> np.ndarray:
        """Each halfway to the next row."""
        return np.append((self.chances[:-1] + self.chances[1:]) / 2, 0)


def decide(probabilities: np.ndarray, target: Target, threshold: float | None = None) -> np.ndarray:
    if threshold is None or target.positive is None:
        return probabilities.argmax(axis=1)
    return np.where(probabilities[:, target.positive] >= threshold, target.positive, 1 - target.positive)


def of_rows(weights: Weights, rows: np.ndarray | slice) -> Weights:
    return None if weights is None else weights[rows]
