"""The weights, none negative, with which a sum of trials' outputs has the least loss."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.special import log_softmax

_EVENNESS = (
    10.0  # in log-likelihood, for the weights' squared distance from their mean. Few rows cannot tell them apart
)
_STEPS, _HALVINGS = 12, 6
_SETTLED = 0.02  # a gain in log-likelihood that is worth no further step
_UNMEASURABLE = 1.0  # a gain in log-likelihood that two useless members would show by chance

# From the weights to the loss over all rows as a negative log-likelihood, its gradient, and its curvature on demand.
Loss = Callable[[np.ndarray], tuple[float, np.ndarray, Callable[[], np.ndarray]]]


def best_weights(loss: Loss, count: int, firmness: float) -> np.ndarray:
    """Newton's method. `firmness` holds the sum of the weights near 1."""
    prior = _prior(count, firmness)
    even = np.full(count, 1 / count)

    def penalised(weights: np.ndarray) -> tuple[float, np.ndarray, Callable[[], np.ndarray]]:
        (value, gradient, curvature), pull = loss(weights), prior @ (weights - even)
        return value + pull @ (weights - even) / 2, gradient + pull, curvature

    weights, (value, gradient, curvature) = even, penalised(even)
    for _ in range(_STEPS):
        root = _root(curvature() + prior)
        step = nnls(root, root @ weights - solve_triangular(root, gradient, trans="T"))[0] - weights
        if -gradient @ step < _SETTLED:
            return weights + step
        for share in 0.5 ** np.arange(_HALVINGS):
            if (found := penalised(weights + share * step))[0] < value:
                weights, (value, gradient, curvature) = weights + share * step, found
                break
        else:
            break
    return weights


def without_idle(loss: Loss, weights: np.ndarray, firmness: float, sizes: np.ndarray) -> np.ndarray:
    """With 0 for as many as the loss can hardly tell from that. Those that are largest for their weight go first.

    By the loss's curvature, the members that are most like one take over its weight.
    """
    loss_of_all, _, curvature = loss(weights)
    root = _root(curvature() + _prior(len(weights), firmness))
    chosen = weights
    for index in np.argsort(weights / sizes):
        is_kept = (chosen > 0) & (np.arange(len(weights)) != index)
        if not is_kept.any():
            break
        tried = np.zeros(len(weights))
        tried[is_kept] = nnls(root[:, is_kept], root @ weights)[0]
        if tried.any() and loss(tried * weights.sum() / tried.sum())[0] <= loss_of_all + _UNMEASURABLE:
            chosen = tried
    return chosen


def _prior(count: int, firmness: float) -> np.ndarray:
    return 2 * _EVENNESS * (np.eye(count) - 1 / count) + 2 * firmness


def _root(hessian: np.ndarray) -> np.ndarray:
    return cholesky(hessian + 1e-5 * np.diag(hessian.diagonal()))  # float32 sums can leave it short of definite


def of_classes(logits: np.ndarray, answers: np.ndarray, counts: np.ndarray) -> Loss:
    """`logits` is (trials, classes, rows). `counts` is how much each row counts."""
    logits = logits - np.take_along_axis(logits, answers[None, None], axis=1)  # so that the right class has 0
    flat = logits.reshape(len(logits), -1)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray, Callable[[], np.ndarray]]:
        logs = log_softmax((weights.astype(np.float32) @ flat).reshape(logits.shape[1:]), axis=0)
        chances = np.exp(logs)

        def curvature() -> np.ndarray:
            centred = logits - np.einsum("tcr,cr->tr", logits, chances)[:, None]
            scaled = (centred * np.sqrt(chances * counts)).reshape(flat.shape)
            return scaled @ scaled.T

        return (
            -float((np.take_along_axis(logs, answers[None], 0) * counts).sum(dtype=np.float64)),
            flat @ (chances * counts).ravel(),
            curvature,
        )

    return loss


def of_errors(errors: np.ndarray, counts: np.ndarray, is_absolute: bool) -> Loss:
    """`errors` is (trials, rows). The weights must add up to 1, for the sum to be the blend's error."""
    errors = errors / max(float(np.sqrt((np.square(errors) * counts).mean(axis=1).min())), 1e-30)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray, Callable[[], np.ndarray]]:
        error = weights @ errors
        size = np.sqrt(error**2 + 1e-4)  # rounded at 0, so that it has a curvature
        value, bend = (size @ counts, counts / size) if is_absolute else (error**2 @ counts / 2, counts)
        return float(value), errors @ (bend * error), lambda: (errors * bend) @ errors.T

    return loss
