"""AdamW or Muon for each weight, the schedule of their rate, and the running average of the weights."""

import math
from typing import Any

import numpy as np

from automl.networks.contents import term_epsilon
from automl.networks.runtime import keras, tf
from automl.spec.recipe import Recipe
from automl.training import muon

WARM_UP = 0.1  # of the schedule
_BETA_1 = 0.9
_EPSILON = 1e-7
_AVERAGE_EVERY = 4  # steps, which makes averaging nearly free


def learning_rates(recipe: Recipe, steps: np.ndarray, total: int) -> np.ndarray:
    """The rate at each of the given steps: constant, or a warm-up and then a decay to zero."""
    if recipe.schedule == "constant":
        return np.full(len(steps), recipe.learning_rate, np.float32)
    done = (steps + 0.5) / total
    decayed = np.clip((done - WARM_UP) / (1 - WARM_UP), 0, 1)
    falling = 1 - decayed if recipe.schedule == "linear" else (1 + np.cos(math.pi * decayed)) / 2
    return (recipe.learning_rate * np.minimum(done / WARM_UP, falling)).astype(np.float32)


class Optimiser:
    """It moves `weights`, which are the model's own unless the recipe has `averaging`.

    Then they are the `spares`, and the model holds their running average, so that validation, early stopping and
    saving see nothing else.
    """

    def __init__(self, model: keras.Model, recipe: Recipe, steps_per_epoch: int) -> None:
        self._recipe, self._variables = recipe, model.trainable_variables
        own = [variable.value for variable in self._variables]
        self.spares = [tf.Variable(weight) for weight in own] if recipe.averaging else []
        self.weights = self.spares or own
        self.first_moments = [tf.Variable(tf.zeros(weight.shape)) for weight in own]
        self.second_moments = [tf.Variable(tf.zeros(weight.shape)) for weight in own]
        self._by_muon = {id(kernel) for kernel in muon.kernels_of(model) if recipe.optimizer == "muon"}
        self._epsilons = [max(_EPSILON, term_epsilon(model, each, recipe.batch_size)) for each in self._variables]
        self._average_every = min(_AVERAGE_EVERY, steps_per_epoch)

    def update(self, gradients: list[Any], rate: Any, step: Any) -> None:
        """`step` counts from 1. Only kernels decay, and the rest is Keras's Adam as one fused operation."""
        betas, count = (tf.constant(_BETA_1), tf.constant(self._recipe.beta_2)), tf.cast(step, tf.float32)
        shared = {
            "beta1": betas[0],
            "beta2": betas[1],
            "beta1_power": betas[0] ** count,
            "beta2_power": betas[1] ** count,
        }
        kept = 1 - rate * self._recipe.weight_decay
        for index, (variable, gradient) in enumerate(zip(self._variables, gradients, strict=True)):
            if gradient is None:
                continue
            weight, first, second = self.weights[index], self.first_moments[index], self.second_moments[index]
            if self._recipe.weight_decay and variable.name == "kernel":
                weight.assign(weight * kept, read_value=False)
            if id(variable) in self._by_muon:
                muon.move(weight, first, gradient, rate)
                continue
            state = {"var": weight.handle, "m": first.handle, "v": second.handle}
            tf.raw_ops.ResourceApplyAdam(**state, **shared, lr=rate, epsilon=self._epsilons[index], grad=gradient)
            if variable.constraint:
                weight.assign(variable.constraint(weight), read_value=False)
        if self.spares:
            tf.cond(step % self._average_every == 0, lambda: self._average(step), lambda: None)

    def _average(self, step: Any) -> None:
        """The average reaches back over about the last share `averaging` of the steps so far."""
        pull = 1 / (1 + self._recipe.averaging * tf.cast(step // self._average_every - 1, tf.float32))
        for variable, weight in zip(self._variables, self.spares, strict=True):
            average = variable.value
            tf.raw_ops.ResourceApplyGradientDescent(var=average.handle, alpha=pull, delta=average - weight)
