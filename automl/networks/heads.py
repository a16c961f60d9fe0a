"""A network's end in each task, as tensors: the loss that trains it, and its outputs as predictions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from automl.networks.runtime import tf
from automl.spec.choices import TaskName
from automl.spec.encoding import Target
from automl.spec.recipe import Recipe


class Head(NamedTuple):
    answers: Callable[[np.ndarray, Target], Any]  # as the loss takes them
    loss: Callable[[Any, Any, Any, Target, Recipe], Any]  # of answers, outputs, and the rows' weights or None
    shown: Callable[[Any, Any, Any, Target, Recipe], Any] | None  # if another stands beside the validation loss
    link: Callable[[Any, Target], Any]  # as in `scoring.tasks`
    predicts: str  # the name of what `link` gives


def _mean(losses: Any, weights: Any) -> Any:
    return tf.reduce_mean(losses if weights is None else losses * weights)


def _cross_entropy(answers: Any, outputs: Any, weights: Any, target: Target, recipe: Recipe) -> Any:
    classes, smoothing = target.outputs, recipe.label_smoothing
    wanted = tf.one_hot(answers, classes, 1 - smoothing + smoothing / classes, smoothing / classes)
    return -classes * _mean(wanted * tf.nn.log_softmax(outputs), None if weights is None else weights[..., None])


_OF_ERRORS: dict[str, Callable[[Any], Any]] = {
    "squared": tf.square,
    "absolute": tf.abs,
    "huber": lambda error: tf.sqrt(tf.square(error) + 0.3**2),  # squared up to about 0.3 spreads, then absolute
}
# Of an answer and a prediction, both over the target's mean. The variance goes as that to the power 1, 1.5 or 2.
_OF_AMOUNTS: dict[str, Callable[[Any, Any], Any]] = {
    "poisson": lambda answer, mean: mean - answer * tf.math.log(mean),
    "tweedie": lambda answer, mean: 2 * (answer + mean) * tf.math.rsqrt(mean),
    "gamma": lambda answer, mean: answer / mean + tf.math.log(mean),
}


def _of_numbers(answers: Any, outputs: Any, weights: Any, target: Target, recipe: Recipe) -> Any:
    if recipe.loss in _OF_ERRORS:
        return _mean(_OF_ERRORS[recipe.loss](outputs[..., 0] - answers), weights)
    amounts = (1 + each * (target.spread / target.mean) for each in (answers, outputs[..., 0]))
    return _mean(_OF_AMOUNTS[recipe.loss](*amounts), weights)


def _numbers(outputs: Any, target: Target) -> Any:
    numbers = outputs[:, 0] * target.spread + target.mean
    return tf.maximum(numbers, 0) if target.never_negative else numbers


HEADS: dict[TaskName, Head] = {
    "classification": Head(
        answers=lambda answers, target: tf.constant(answers, tf.int32),
        loss=_cross_entropy,
        shown=None,
        link=lambda outputs, target: tf.nn.softmax(outputs),
        predicts="probabilities",
    ),
    "regression": Head(
        answers=lambda answers, target: tf.constant((answers - target.mean) / target.spread, tf.float32),
        loss=_of_numbers,
        shown=lambda answers, outputs, weights, target, recipe: _mean(tf.square(outputs[..., 0] - answers), weights),
        link=_numbers,
        predicts="prediction",
    ),
}
