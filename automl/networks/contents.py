"""Layers for what texts and images hold: bags of terms, and an encoder's vectors.

Like those of `layers.py`, they hold a network for each fold and give (members, features, rows). Bags reach a model
as two more inputs, with a line for each term of each row: `places` has `members * (row, term) + member`, and `weights`
how much the term counts.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from automl.networks.runtime import keras, tf

_DAMPING = 0.03  # of the gradient that one row can give a term
_BLOCK = 31  # units. From 32 on, TensorFlow's sparse product takes a path that is four times slower


def entries_of(bags: Any, members: int, batch_size: int) -> tuple[np.ndarray, np.ndarray]:
    """`places` and `weights`, of a `csr_array` with a row for each member in turn. Each batch counts from 0."""
    owners, counts = np.arange(bags.shape[0]) % (members * batch_size), np.diff(bags.indptr)
    places = np.repeat(np.stack([owners, owners % members], axis=1), counts, axis=0)
    places[:, 1] += members * bags.indices
    return places, bags.data


def for_members(tensors: list[Any], members: int) -> list[Any]:
    """The same rows for each member."""
    copies = keras.ops.repeat(keras.ops.expand_dims(tensors[0], 1), members, axis=1)
    if len(tensors) == 1:
        return [copies]
    places = members * tensors[1] + np.arange(members).reshape(-1, 1, 1)
    return [copies, tf.reshape(places, (-1, 2)), tf.tile(tensors[2], [members])]


def fed(model: keras.Model, tensors: list[Any], training: bool = False) -> Any:
    """Its outputs. A model that uses no bag has no inputs for them."""
    return model(tensors if len(model.inputs) > 1 else tensors[0], training=training)


def term_epsilon(model: keras.Model, variable: keras.Variable, batch_size: int) -> float:
    """Adam's epsilon for the vectors of terms, and 0 for any other variable.

    With a tiny one it would move a term as far for one row's slightest error as for a clear one, and so learn rare
    terms by heart.
    """
    for layer in model.layers:
        if isinstance(layer, TermSum) and any(variable is kernel for kernel in layer.kernels):
            return _DAMPING * layer.scale / batch_size
    return 0.0


@keras.saving.register_keras_serializable("automl")
class TermSum(keras.layers.Layer):
    """A dense layer on sparse input: each term has a vector, and a row gets the weighted sum of its own."""

    def __init__(
        self, sizes: Sequence[int], used: Sequence[bool], units: int, scale: float, dropout: float, **kwargs: Any
    ) -> None:
        """The terms come in spans of these `sizes`, of which only the `used` ones count."""
        super().__init__(autocast=False, **kwargs)
        self.sizes, self.used, self.units, self.scale, self.dropout = tuple(sizes), tuple(used), units, scale, dropout
        self._dropout = keras.layers.Dropout(dropout)

    def build(self, shapes: Any) -> None:
        is_used = np.repeat(self.used, np.multiply(self.sizes, shapes[0][1]))
        self._lines = np.where(is_used, np.cumsum(is_used) - 1, -1)  # of the kernels
        blocks = np.array_split(range(self.units), math.ceil(self.units / _BLOCK))
        self.kernels = [self.add_weight((int(is_used.sum()), len(block)), "zeros", name="kernel") for block in blocks]

    def call(self, inputs: list[Any], training: bool = False) -> Any:
        rows, places, weights = inputs
        members, count = rows.shape[1], tf.shape(rows, tf.int64)[0]
        if not all(self.used):
            lines = tf.gather(self._lines, places[:, 1])
            kept = tf.where(lines >= 0)[:, 0]
            places, weights = tf.gather(tf.stack([places[:, 0], lines], axis=1), kept), tf.gather(weights, kept)
        bags = {
            "a_indices": places,
            "a_values": self._dropout(weights, training=training),
            "a_shape": tf.stack([members * count, self.kernels[0].shape[0]]),
        }
        sums = tf.concat([tf.raw_ops.SparseTensorDenseMatMul(**bags, b=kernel.value) for kernel in self.kernels], 1)
        return self.scale * tf.transpose(tf.reshape(sums, [-1, members, self.units]), [1, 2, 0])

    def compute_output_shape(self, shapes: Any) -> tuple[int | None, ...]:
        return (shapes[0][1], self.units, shapes[0][0])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            name: getattr(self, name) for name in ("sizes", "used", "units", "scale", "dropout")
        }


@keras.saving.register_keras_serializable("automl")
class EncoderFeatures(keras.layers.Layer):
    """One column's vectors out of encoded rows, centred and scaled. Training draws a view, and prediction averages."""

    def __init__(self, start: int, size: int, views: int, spread: float, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.start, self.size, self.views, self.spread = start, size, views, spread
        if views > 1:
            self._seeds = keras.random.SeedGenerator(name="views")

    def build(self, shape: Any) -> None:
        self.center = self.add_weight((self.size,), "zeros", name="center", trainable=False)
        self.scale = self.add_weight((), "ones", name="scale", trainable=False)

    def adapt(self, rows: np.ndarray) -> None:
        """One scale for all features, since an encoder gives more spread to those that say more."""
        vectors = rows[:, self.start : self.start + self.size]
        self.center.assign(vectors.mean(axis=0))
        self.scale.assign(self.spread / max(float(vectors.var(axis=0).mean()) ** 0.5, 1e-6))

    def call(self, rows: Any, training: bool = False) -> Any:
        starts = range(self.start, self.start + self.views * self.size, self.size)
        vectors, *others = (rows[:, :, start : start + self.size] for start in starts)
        for other in others:
            share = keras.random.uniform(tf.shape(rows[:, :, :1]), seed=self._seeds) > 0.5 if training else 0.5
            vectors += tf.cast(share, tf.float32) * (other - vectors)
        return tf.transpose((vectors - self.center) * self.scale, [1, 2, 0])

    def compute_output_shape(self, shape: Any) -> tuple[int | None, ...]:
        return (shape[1], self.size, shape[0])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {name: getattr(self, name) for name in ("start", "size", "views", "spread")}
