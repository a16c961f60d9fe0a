"""The compiled part of training: many optimiser steps in one call, on tensors that stay in place.

These are plain graphs. XLA takes half a second more for each model, keeps memory, and on a CPU is
seldom much quicker: on convolutions it is ten times slower.
"""

import contextlib
import math
from typing import Any

import numpy as np

from automl.data.bags.rows import bags_of, dense_of
from automl.data.dataset import Dataset
from automl.networks.contents import entries_of, fed
from automl.networks.heads import HEADS
from automl.networks.runtime import keras, tf
from automl.spec.recipe import Recipe
from automl.training.augment import augment
from automl.training.optimiser import Optimiser
from automl.training.penalties import penalties
from automl.training.precision import half_precision

_CALL_ENTRIES = 2_000_000


def resident(array: np.ndarray) -> Any:
    """The array as a tensor. Aligned memory is used in place, so that all workers share one copy."""
    if tf.config.get_visible_devices("GPU") or array.ctypes.data % 64 or not array.flags.carray or not array.size:
        return tf.constant(array)
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())


class Compiled:
    """A model with its optimiser, and the graphs that train and evaluate it.

    Every batch has the same size. A graph that knows all its shapes has far fewer operations to trace and to run.
    """

    def __init__(self, model: keras.Model, data: Dataset, recipe: Recipe, seed: int, half: bool) -> None:
        self.model, self.recipe, self.seed, self.target = model, recipe, seed, data.target
        self.head, self.half = HEADS[data.target.task], half
        self.batch_size = min(recipe.batch_size, data.rows_per_epoch)
        self.steps_per_epoch = math.ceil(data.rows_per_epoch / self.batch_size)
        self.optimiser = Optimiser(model, recipe, self.steps_per_epoch)
        self.inputs = resident(dense_of(data.inputs))
        bags = bags_of(data.inputs)
        self._bags = bags.matrix() if bags is not None and len(model.inputs) > 1 else None
        self._members, self._rows = data.shape.members, data.rows_per_epoch
        self.answers = self.head.answers(data.answers, data.target)
        self.row_weights = None if data.weights is None else tf.constant(data.weights / data.weights.mean(), tf.float32)

        members = model.outputs[0].shape[1:-1]
        rows = tf.TensorSpec([None, *members], tf.int32)
        batches = tf.TensorSpec([None, self.batch_size, *members], tf.int32)
        inputs = tf.TensorSpec(self.inputs.shape, self.inputs.dtype)  # as an argument, it stays out of the graph
        rates, step = tf.TensorSpec([None], tf.float32), tf.TensorSpec([], tf.int32)
        entries = [tf.TensorSpec(each.shape, each.dtype) for each in model.inputs[1:]]
        entries += [tf.TensorSpec([None], tf.int32)] if entries else []
        self._train = tf.function(
            self._train_graph, input_signature=[inputs, batches, entries, rates, step], autograph=False
        )
        self._evaluate = tf.function(self._evaluate_graph, input_signature=[inputs, rows, entries], autograph=False)

    @property
    def most_rows(self) -> int:
        """In one call, whose bags are all laid out before it."""
        if self._bags is None:
            return 2**31
        return max(1, _CALL_ENTRIES * self._bags.shape[0] // (self._members * max(1, self._bags.nnz)))

    def train(self, batches: np.ndarray, rates: np.ndarray, first_step: int) -> float:
        """One step for each batch of rows, at its rate. Returns the sum of the batches' mean losses."""
        entries = self._entries(batches, self.batch_size)
        return float(self._train(self.inputs, batches, entries, rates, np.int32(first_step)))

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

    def _train_graph(self, inputs: Any, batches: Any, entries: list[Any], rates: Any, first_step: Any) -> Any:
        def step(index: Any, total: Any) -> tuple[Any, Any]:
            batch, done = tf.gather(batches, index), first_step + index
            x = augment(tf.cast(tf.gather(inputs, batch), tf.float32), self.recipe, tf.stack([self.seed, done]))
            bags = [part[entries[2][index] : entries[2][index + 1]] for part in entries[:2]]
            shown, gradients = self._gradients([x, *bags], batch)
            # A weight that another gradient still needs would be copied before its update.
            with tf.control_dependencies([each for each in gradients if each is not None]):
                self.optimiser.update(gradients, tf.gather(rates, index), done + 1)
            return index + 1, total + shown

        count = tf.size(rates)
        with half_precision(self.model) if self.half else contextlib.nullcontext():
            return tf.while_loop(lambda index, _: index < count, step, (0, 0.0), parallel_iterations=1)[1]

    def _gradients(self, inputs: list[Any], batch: Any) -> tuple[Any, list[Any]]:
        """The loss to show, and the gradients at the optimiser's weights. Statistics and random states move on."""
        model, variables = self.model, self.model.trainable_variables
        answers = tf.gather(self.answers, batch)
        row_weights = None if self.row_weights is None else tf.gather(self.row_weights, batch)
        values = [weight.value() for weight in self.optimiser.weights]
        scope = keras.StatelessScope(list(zip(variables, values, strict=True)), collect_losses=True)
        given = list(map(scope.get_current_value, variables))
        with scope, tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(given)
            outputs = tf.cast(fed(model, inputs, training=True), tf.float32)
            scored = answers, outputs, row_weights, self.target, self.recipe
            loss = self.head.loss(*scored)
            penalised = sum([*model.losses, *penalties(model, self.recipe, self._rows)], loss)
        used = list(map(scope.get_current_value, variables))
        gradients = [each if each is None else tf.convert_to_tensor(each) for each in tape.gradient(penalised, used)]
        for weight, before, after in zip(self.optimiser.weights, given, used, strict=True):
            if after is not before:  # a layer such as SpectralNormalization has changed it
                weight.assign(after, read_value=False)
        for variable in model.non_trainable_variables:
            if (value := scope.get_current_value(variable)) is not None:
                variable.assign(value)
        return self.head.shown(*scored) if self.head.shown else loss, gradients
