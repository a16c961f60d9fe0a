"""Layers that hold one table network for each fold, so that all folds train in one matrix product.

Between these layers a tensor is (members, features, rows): with the rows last, every operation runs
over long stretches of memory. Members share no trainable weight.
"""

import math
from typing import Any

import numpy as np

from automl.networks.cost import CATEGORY_SIZE, ONE_HOT_LEVELS, WAVE_OUTPUTS, WAVES
from automl.networks.runtime import keras, tf

Dimensions = tuple[int | None, ...]


@keras.saving.register_keras_serializable("automl")
class TableFeatures(keras.layers.Layer):
    """Encoded rows (rows, members, columns) to features (members, features, rows)."""

    def __init__(
        self,
        numbers: int,
        flags: int,
        levels: list[int],
        embedding: str = "none",
        frequency: float = 0.1,
        pieces: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(autocast=False, **kwargs)
        self.numbers, self.flags, self.levels = numbers, flags, tuple(levels)
        self.embedding, self.frequency, self.pieces = embedding if numbers else "none", frequency, pieces
        counts, columns = np.array(levels, int), numbers + flags + np.arange(len(levels))
        few = counts <= ONE_HOT_LEVELS
        self._hot_columns = np.repeat(columns[few], counts[few] - 1)
        self._hot_codes = np.array([code for count in counts[few] for code in range(1, count)], np.float32)
        self._embedded_columns, self._embedded_counts = columns[~few], counts[~few]
        each = {"none": 1, "periodic": 1 + WAVE_OUTPUTS, "piecewise": 1 + pieces}[self.embedding]
        self.size = numbers * each + flags + len(self._hot_codes) + CATEGORY_SIZE * len(self._embedded_counts)

    def build(self, shape: Any) -> None:
        members = shape[1]

        def weight(name: str, dimensions: Dimensions, initializer: Any, trainable: bool = True) -> Any:
            return self.add_weight(dimensions, initializer, name=name, trainable=trainable, autocast=False)

        if len(self._embedded_counts):
            rows = members * int(self._embedded_counts.sum())
            self.table = weight("table", (rows, CATEGORY_SIZE), keras.initializers.RandomNormal(stddev=0.05))
        if self.embedding == "periodic":
            waves = (members, self.numbers, WAVES, 1)
            self.speeds = weight("speeds", waves, keras.initializers.RandomNormal(stddev=self.frequency))
            self.phases = weight("phases", waves, keras.initializers.RandomUniform(-0.5, 0.5))
            self.mix = weight("mix", (members, self.numbers, WAVE_OUTPUTS, WAVES), _uniform(WAVES))
        if self.embedding == "piecewise":
            self.ramps = weight("ramps", (self.numbers, self.pieces, 2), "zeros", trainable=False)

    def adapt(self, rows: np.ndarray) -> None:
        """Put the pieces of a piecewise embedding between the quantiles of these training rows."""
        if self.embedding != "piecewise":
            return
        ramps = np.zeros(self.ramps.shape, np.float32)
        for column, values in enumerate(rows[:, : self.numbers].T):
            edges = np.unique(np.quantile(values, np.linspace(0, 1, self.pieces + 1), method="nearest"))
            slopes = 1 / np.maximum(np.diff(edges), 1e-4)
            ramps[column, : len(slopes)] = np.stack([slopes, -slopes * edges[:-1] - 0.5], axis=1)
        self.ramps.assign(ramps)

    def call(self, rows: Any) -> Any:
        plain = self.numbers + self.flags + len(self.levels)
        columns = tf.transpose(rows if rows.shape[2] == plain else rows[:, :, :plain], [1, 2, 0])
        members, count = rows.shape[1], tf.shape(rows)[0]
        features = [columns[:, : self.numbers + self.flags]]
        if self.embedding != "none":
            numbers = columns[:, : self.numbers, None]
            lines = tf.concat([numbers, tf.ones_like(numbers)], axis=2)  # so that a product is a * x + b
            if self.embedding == "periodic":
                waves = tf.cos(tf.matmul(2 * math.pi * tf.concat([self.speeds, self.phases], axis=3), lines))
                embedded = tf.matmul(self.mix, waves)
            else:
                embedded = tf.clip_by_value(tf.matmul(self.ramps, lines), -0.5, 0.5)
            features.append(tf.reshape(embedded, [members, self.numbers * embedded.shape[2], count]))
        if len(self._hot_codes):
            codes = tf.gather(columns, self._hot_columns, axis=1)
            features.append(tf.cast(tf.equal(codes, self._hot_codes[:, None]), tf.float32))
        if len(self._embedded_counts):
            counts = np.tile(self._embedded_counts, members)
            starts = (np.cumsum(counts) - counts).reshape(members, -1, 1).astype(np.int32)
            codes = tf.cast(tf.gather(columns, self._embedded_columns, axis=1), tf.int32)
            vectors = tf.transpose(tf.gather(self.table.value, codes + starts), [0, 1, 3, 2])
            features.append(tf.reshape(vectors, [members, len(self._embedded_counts) * CATEGORY_SIZE, count]))
        return tf.concat(features, axis=1)

    def compute_output_shape(self, shape: Dimensions) -> Dimensions:
        return (shape[1], self.size, shape[0])

    def get_config(self) -> dict[str, Any]:
        names = ("numbers", "flags", "levels", "embedding", "frequency", "pieces")
        return super().get_config() | {name: getattr(self, name) for name in names}


@keras.saving.register_keras_serializable("automl")
class MemberDense(keras.layers.Layer):
    """A dense layer for each member. The last one puts the rows first again: (rows, members, units)."""

    def __init__(self, units: int, scaled: bool = False, last: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.scaled, self.last = units, scaled, last

    def build(self, shape: Any) -> None:
        members, features, _ = shape
        self.kernel = self.add_weight((members, self.units, features), _uniform(features), name="kernel")
        self.bias = self.add_weight((members, self.units, 1), _uniform(features), name="bias")
        if self.scaled:  # a learned weight for each feature, with which a network can mute useless columns
            self.scale = self.add_weight((members, 1, features), "ones", name="scale")

    def weighing(self) -> Any:
        return self.kernel * self.scale if self.scaled else self.kernel

    def call(self, features: Any) -> Any:
        outputs = _products(self.weighing(), features) + self.bias
        return tf.transpose(outputs, [2, 0, 1]) if self.last else outputs

    def compute_output_shape(self, shape: Dimensions) -> Dimensions:
        members, _, rows = shape
        return (rows, members, self.units) if self.last else (members, self.units, rows)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "scaled": self.scaled, "last": self.last}


def _products(kernels: Any, features: Any) -> Any:
    """For a single member, a plain matrix product has far less overhead than a batch of one."""
    if kernels.shape[0] == 1:
        return tf.expand_dims(tf.matmul(tf.squeeze(kernels, 0), tf.squeeze(features, 0)), 0)
    return tf.matmul(kernels, features)


def _uniform(fan_in: int) -> Any:
    limit = 1 / math.sqrt(max(1, fan_in))
    return keras.initializers.RandomUniform(-limit, limit)
