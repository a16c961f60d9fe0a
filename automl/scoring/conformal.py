"""Conformal prediction: a new row's error is taken to fall among the validation rows' as any of theirs does."""

import math

import numpy as np

from automl.errors import InputError
from automl.scoring.decisions import Weights
from automl.spec.guidance import Numbers

_LEVELS = (1 - np.cos(np.linspace(0, np.pi, 201))) / 2  # of stored quantiles, closest together at the ends
_PENALTIES = (3.0, 30.0, 300.0, 1e9)  # on all but the first features
_STEPS = 8
_LARGEST = 8.0  # of an error over its usual size, as far as it moves that size


def quantiles_of(values: np.ndarray, weights: Weights) -> Numbers:
    found = np.quantile(values, _LEVELS, method="inverted_cdf", weights=weights)
    return tuple(float(f"{value:.5g}") for value in found)


def quantile(quantiles: Numbers, level: float) -> float:
    return float(np.interp(level, _LEVELS, quantiles))


def highest(rows: float) -> float:
    """The coverage that so many validation rows can promise."""
    return math.floor(1e4 * rows / (rows + 1)) / 1e4


def corrected(coverage: float, rows: float) -> float:
    """The share of so many validation rows that must be covered, for a new row to be covered this often."""
    if coverage > highest(rows):
        raise InputError(
            f"The validation rows are too few for an interval of {coverage:g}. Ask for at most {highest(rows):g}."
        )
    return coverage * (rows + 1) / rows


def independent_rows(scores: np.ndarray, weights: Weights, units: np.ndarray | None) -> float:
    """How many these are worth, where the rows of one unit tend to have large scores together."""
    counts = np.ones(len(scores)) if weights is None else weights
    rows = counts.sum() ** 2 / np.square(counts).sum()
    is_large = scores > np.quantile(scores, 0.8)
    if units is None or not is_large.any():
        return float(rows)
    freedom = len(np.unique(units)) - 1
    if not freedom:
        return 1.0
    share = np.average(is_large, weights=counts)
    variance = np.square(np.bincount(units, counts * (is_large - share))).sum() / counts.sum() ** 2
    # Few units tell little of how much they differ, so this takes a variance that is too low only one time in ten.
    low_chi_square = freedom * (1 - 2 / (9 * freedom) - 1.28 * math.sqrt(2 / (9 * freedom))) ** 3
    variance *= (freedom + 1) / low_chi_square
    return float(np.clip(share * (1 - share) / max(variance, 1e-12), 1, rows))


def fit_sizes(
    features: np.ndarray, first: int, errors: np.ndarray, weights: Weights, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A linear model of the log of an error's size: its coefficients, and each row's size from the other folds.

    The features are centred, and start with a constant. The `first` of them are trusted, and validation decides how
    far the others are.
    """
    counts = np.ones(len(errors)) if weights is None else weights / weights.mean()
    sizes = np.abs(errors) + 1e-3 * np.abs(errors).mean() + 1e-30
    learns = np.stack([*(folds != fold for fold in range(folds.max() + 1)), np.ones(len(folds), bool)], axis=1)
    shares = counts[:, None] * learns
    grams = np.stack([features.T @ (features * own[:, None]) for own in shares.T])

    tried = []
    for penalty in _PENALTIES:
        ridge = np.concatenate([[1e-9], np.full(first - 1, _PENALTIES[0]), np.full(features.shape[1] - first, penalty)])
        coefficients = _coefficients(features, sizes, shares, grams, ridge)
        logs = (features @ coefficients)[np.arange(len(folds)), folds]
        tried.append((counts @ (logs + sizes / np.exp(logs)), coefficients[:, -1], logs))
    _, coefficients, logs = min(tried, key=lambda found: found[0])
    return coefficients, np.exp(logs)


def _coefficients(
    features: np.ndarray, sizes: np.ndarray, shares: np.ndarray, grams: np.ndarray, ridge: np.ndarray
) -> np.ndarray:
    """(features, fits), by Fisher scoring for Laplace's distribution. `shares` has each fit's weights of the rows."""
    inverses, coefficients = np.linalg.inv(grams + np.diag(ridge)), np.zeros((len(ridge), len(grams)))
    coefficients[0] = np.log(np.average(sizes, weights=shares[:, -1]))
    for _ in range(_STEPS):
        ratios = np.minimum(sizes[:, None] / np.exp(features @ coefficients), _LARGEST)
        gradients = features.T @ (shares * (ratios - 1)) - ridge[:, None] * coefficients
        coefficients += np.einsum("fij,jf->if", inverses, gradients)
    return coefficients
