"""From probabilities to a class."""

import numpy as np

from automl.spec.encoding import Target


def decide(probabilities: np.ndarray, target: Target, threshold: float | None = None) -> np.ndarray:
    if threshold is None or target.positive is None:
        return probabilities.argmax(axis=1)
    return np.where(probabilities[:, target.positive] >= threshold, target.positive, 1 - target.positive)
