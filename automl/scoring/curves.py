"""The curves that a result stores for its report. Each is empty where it does not apply."""

import numpy as np

from automl.scoring.decisions import Cuts, Weights, of_rows
from automl.scoring.scores import score
from automl.spec.encoding import Target

Curves = dict[str, list[float]]

_RESIDUAL_BANDS, _RELIABILITY_BANDS = 20, 10


def by_threshold(answers: np.ndarray, probabilities: np.ndarray, target: Target, weights: Weights) -> Curves:
    if target.positive is None:
        return {}
    highest = probabilities[:, target.positive].max()
    thresholds = [step / 50 for step in range(1, 50) if step / 50 <= highest]
    return {"threshold": thresholds} | {
        name: [score(name, answers, probabilities, target, threshold, weights) for threshold in thresholds]
        for name in ("precision", "recall", "f1")
    }


def residuals(answers: np.ndarray, predictions: np.ndarray, target: Target, weights: Weights) -> Curves:
    if target.classes:
        return {}
    bands, errors = _bands(predictions, 15, _RESIDUAL_BANDS), answers - predictions
    found = [
        np.quantile(errors[band], [0.1, 0.5, 0.9], method="inverted_cdf", weights=of_rows(weights, band))
        for band in bands
    ]
    ends = dict(zip(("low", "median", "high"), np.transpose(found).tolist(), strict=True))
    return {"predicted": _means(predictions, bands, weights)} | ends


def lift(answers: np.ndarray, probabilities: np.ndarray, target: Target, weights: Weights) -> Curves:
    """The share of the positive class that is found in each share of the rows, the likeliest first."""
    if target.positive is None or not (answers == target.positive).any():
        return {}
    cuts, shares = Cuts.of(answers == target.positive, probabilities[:, target.positive], weights), np.arange(51) / 50
    found = np.interp(shares, np.append(0, cuts.called / cuts.called[-1]), np.append(0, cuts.hits / cuts.positives))
    return {"called": shares.tolist(), "found": found.tolist()}


def reliability(answers: np.ndarray, probabilities: np.ndarray, target: Target, weights: Weights) -> Curves:
    """Of the positive class, or of each row's likeliest."""
    if not target.classes:
        return {}
    chosen = probabilities.argmax(axis=1) if target.positive is None else np.full(len(answers), target.positive)
    chances = probabilities[np.arange(len(answers)), chosen]
    bands = _bands(chances, 30, _RELIABILITY_BANDS)
    return {
        "predicted": _means(chances, bands, weights),
        "happened": _means(answers == chosen, bands, weights),
        "rows": list(map(len, bands)),
    }


def _bands(values: np.ndarray, least_rows: int, most: int) -> list[np.ndarray]:
    return np.array_split(np.argsort(values), np.clip(len(values) // least_rows, 1, most))


def _means(values: np.ndarray, bands: list[np.ndarray], weights: Weights) -> list[float]:
    return [float(np.average(values[band], weights=of_rows(weights, band))) for band in bands]
