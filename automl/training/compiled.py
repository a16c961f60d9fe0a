"""The compiled part of training: many optimiser steps in one call, on tensors that stay in place.

These are plain graphs. XLA takes a second or more for each model, keeps memory, and on a CPU is
mostly slower: ten times on convolutions.
"""

import contextlib
import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from automl.data.bags.rows import bags_of, dense_of
from automl.data.dataset import Dataset
from automl.networks.contents import entries_of, fed, term_epsilon
from automl.networks.heads import HEADS
from automl.networks.runtime import keras, tf
from automl.spec.recipe import Recipe
from automl.training import muon
from automl.training.augment import augment
from automl.training.penalties import penalties

_BETA_1 = 0.9
_EPSILON = 1e-7
WARM_UP = 0.1  # of the schedule
_AVERAGE_EVERY = 4  # steps, which makes averaging nearly free
_CALL_ENTRIES = 2_000_000
_HALF_PRECISION_LAYERS = (
    keras.layers.Dense,
    keras.layers.Conv2D,
    keras.layers.MaxPooling2D,
    keras.layers.ReLU,
    keras.layers.Flatten,
    keras.layers.Dropout,
)


def resident(array: np.ndarray) -> Any:
    """The array as a tensor. Aligned memory is used in place, so that all workers share one copy."""
    if tf.config.get_visible_devices("GPU") or array.ctypes.data % 64 or not array.flags.carray or not array.size:
        return tf.constant(array)
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())


def learning_rates(recipe: Recipe, steps: np.ndarray, total: int) -> np.ndarray:
    """The rate at each of the given steps: constant, or a warm-up and then a decay to zero."""
    if recipe.schedule == "constant":
        return np.full(len(steps), recipe.learning_rate, np.float32)
    done = (steps + 0.5) / total
    decayed = np.clip((done - WARM_UP) / (1 - WARM_UP), 0, 1)
    falling = 1 - decayed if recipe.schedule == "linear" else (1 + np.cos(math.pi * decayed)) / 2
    return (recipe.learning_rate * np.minimum(done / WARM_UP, falling)).astype(np.float32)


class Compiled:
    """A model with its AdamW state, and the graphs that train and evaluate it.

    With `averaging`, the model holds the running average of its weights between calls, so that validation, early
    stopping and saving see nothing else. The weights that the optimiser moves wait in `spares` meanwhile.
    """

    def __init__(self, model: keras.Model, data: Dataset, recipe: Recipe, seed: int, half: bool) -> None:
        self.model, self.recipe, self.seed, self.target = model, recipe, seed, data.target
        self.head, self.half = HEADS[data.target.task], half
        self.inputs = resident(dense_of(data.inputs))
        bags = bags_of(data.inputs)
        self._bags = bags.matrix() if bags is not None and len(model.inputs) > 1 else None
        self._members, self._rows = data.shape.members, data.rows_per_epoch
        self.answers = self.head.answers(data.answers, data.target)
        self.row_weights = None if data.weights is None else tf.constant(data.weights / data.weights.mean(), tf.float32)
        self.weights = [variable.value for variable in model.trainable_variables]
        self.decays = [variable.name == "kernel" for variable in model.trainable_variables]
        kernels = muon.kernels_of(model) if recipe.optimizer == "muon" else []
        self.by_muon = [any(variable is kernel for kernel in kernels) for variable in model.trainable_variables]
        self.epsilons = [
            max(_EPSILON, term_epsilon(model, each, recipe.batch_size)) for each in model.trainable_variables
        ]
        self.first_moments = [tf.Variable(tf.zeros(weight.shape)) for weight in self.weights]
        self.second_moments = [tf.Variable(tf.zeros(weight.shape)) for weight in self.weights]
        self.spares = [tf.Variable(weight) for weight in self.weights] if recipe.averaging else []
        self._average_every = min(_AVERAGE_EVERY, math.ceil(data.rows_per_epoch / recipe.batch_size))  # in every epoch

        rows = tf.TensorSpec([None, *model.outputs[0].shape[1:-1]], tf.int32)
        inputs = tf.TensorSpec(self.inputs.shape, self.inputs.dtype)  # as an argument, it stays out of the graph
        rates, step = tf.TensorSpec([None], tf.float32), tf.TensorSpec([], tf.int32)
        entries = [tf.TensorSpec(each.shape, each.dtype) for each in model.inputs[1:]]
        entries += [tf.TensorSpec([None], tf.int32)] if entries else []
        self._train = tf.function(
            self._train_graph, input_signature=[inputs, rows, entries, rates, step], autograph=False
        )
        self._evaluate = tf.function(self._evaluate_graph, input_signature=[inputs, rows, entries], autograph=False)

    @property
    def most_rows(self) -> int:
        """In one call, whose bags are all laid out before it."""
        if self._bags is None:
            return 2**31
        return max(1, _CALL_ENTRIES * self._bags.shape[0] // (self._members * max(1, self._bags.nnz)))

    def train(self, rows: np.ndarray, rates: np.ndarray, first_step: int) -> float:
        """One step for each rate, on consecutive batches of `rows`. Returns the sum of the rows' losses."""
        entries = self._entries(rows, self.recipe.batch_size)
        return float(self._train(self.inputs, rows, entries, rates, np.int32(first_step)))

    def evaluate(self, rows: np.ndarray) -> np.ndarray:
        return self._evaluate(self.inputs, rows, self._entries(rows, len(rows))).numpy()

    def _entries(self, rows: np.ndarray, batch_size: int) -> list[np.ndarray]:
        """The rows' places and weights, and where each batch's start. A graph is far slower to gather them."""
        if self._bags is None:
            return []
        bags = self._bags[rows.ravel()]
        starts = np.append(bags.indptr[: -1 : self._members * batch_size], bags.nnz).astype(np.int32)
        return [*entries_of(bags, self._members, batch_size), starts]

    def _evaluate_graph(self, inputs: Any, rows: Any, entries: list[Any]) -> Any:
        return fed(self.model, [tf.cast(tf.gather(inputs, rows), tf.float32), *entries[:2]])

    def _train_graph(self, inputs: Any, rows: Any, entries: list[Any], rates: Any, first_step: Any) -> Any:
        size = self.recipe.batch_size

        def step(index: Any, total: Any) -> tuple[Any, Any]:
            batch = rows[index * size : (index + 1) * size]
            x = tf.cast(tf.gather(inputs, batch), tf.float32)
            x = augment(x, self.recipe, tf.stack([self.seed, first_step + index]))
            bags = [part[entries[2][index] : entries[2][index + 1]] for part in entries[:2]]
            with tf.GradientTape() as tape:
                outputs = tf.cast(fed(self.model, [x, *bags], training=True), tf.float32)
                row_weights = None if self.row_weights is None else tf.gather(self.row_weights, batch)
                scored = tf.gather(self.answers, batch), outputs, row_weights, self.target, self.recipe
                loss = sum(
                    [*self.model.losses, *penalties(self.model, self.recipe, self._rows)], self.head.loss(*scored)
                )
            self._update(tape.gradient(loss, self.weights), rates[index], first_step + index + 1)
            if self.spares:
                done = first_step + index + 1
                tf.cond(done % self._average_every == 0, lambda: self._average(done), lambda: None)
            return index + 1, total + self.head.shown(*scored) * tf.cast(tf.shape(batch)[0], tf.float32)

        self._swap()
        with _half_precision(self.model) if self.half else contextlib.nullcontext():
            total = tf.while_loop(lambda index, _: index < tf.size(rates), step, (0, 0.0), parallel_iterations=1)[1]
        self._swap()
        return total

    def _swap(self) -> None:
        for weight, spare in zip(self.weights, self.spares, strict=False):
            values = weight.read_value(), spare.read_value()
            spare.assign(values[0], read_value=False)
            weight.assign(values[1], read_value=False)

    def _average(self, steps: Any) -> None:
        """The average reaches back over about the last share `averaging` of the steps so far."""
        pull = 1 / (1 + self.recipe.averaging * tf.cast(steps // self._average_every - 1, tf.float32))
        for weight, average in zip(self.weights, self.spares, strict=True):
            average.assign_add(pull * (weight - average), read_value=False)

    def _update(self, gradients: list[Any], rate: Any, step: Any) -> None:
        """Keras's AdamW, as one fused operation for each weight that Muon does not move. Only kernels decay."""
        step = tf.cast(step, tf.float32)
        powers = tf.pow(_BETA_1, step), tf.pow(self.recipe.beta_2, step)
        for index, (weight, gradient) in enumerate(zip(self.weights, gradients, strict=True)):
            if gradient is None:
                continue
            gradient = tf.convert_to_tensor(gradient)
            with tf.control_dependencies([gradient]):
                if self.recipe.weight_decay and self.decays[index]:
                    weight.assign(weight * (1 - rate * self.recipe.weight_decay), read_value=False)
                if self.by_muon[index]:
                    muon.move(weight, self.first_moments[index], gradient, rate, has_fast_bfloat16())
                    continue
                tf.raw_ops.ResourceApplyAdam(
                    var=weight.handle,
                    m=self.first_moments[index].handle,
                    v=self.second_moments[index].handle,
                    beta1_power=powers[0],
                    beta2_power=powers[1],
                    lr=rate,
                    beta1=_BETA_1,
                    beta2=self.recipe.beta_2,
                    epsilon=self.epsilons[index],
                    grad=gradient,
                )
                if constraint := self.model.trainable_variables[index].constraint:
                    weight.assign(constraint(weight))


@functools.cache
def has_fast_bfloat16() -> bool:
    """Whether this processor multiplies bfloat16 in hardware, through oneDNN. `AUTOML_PRECISION=float32` says no."""
    info = Path("/proc/cpuinfo")
    if os.environ.get("AUTOML_PRECISION") == "float32" or not info.exists() or tf.config.get_visible_devices("GPU"):
        return False
    from tensorflow.python.util._pywrap_util_port import IsMklEnabled

    return IsMklEnabled() and "avx512_bf16" in info.read_text()  # without oneDNN, bfloat16 is emulated


@contextlib.contextmanager
def _half_precision(model: keras.Model) -> Iterator[None]:
    """While the training graph is traced, hidden layers compute in bfloat16. Weights and scores stay float32."""
    layers = [layer for layer in model.layers[:-1] if isinstance(layer, _HALF_PRECISION_LAYERS)]
    layers += [layer for layer in model.layers if isinstance(layer, keras.layers.BatchNormalization)]
    for layer in layers:
        layer.dtype_policy = "mixed_bfloat16"
    try:
        yield
    finally:
        for layer in layers:
            layer.dtype_policy = "float32"
