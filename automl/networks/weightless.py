"""The layers of a table network that have no weights. Their tensors are laid out as in `layers.py`."""

from typing import Any

from automl.networks.layers import Dimensions
from automl.networks.runtime import keras, tf

_LOWEST_LOG = -12.0  # below it, float32 could no longer tell a standardised prediction from 0


@keras.saving.register_keras_serializable("automl")
class NumberNoise(keras.layers.Layer):
    """In training, blurs the numbers of encoded rows. Members see different rows, so they can share the noise."""

    def __init__(self, numbers: int, spread: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.numbers, self.spread, self._seeds = numbers, spread, keras.random.SeedGenerator(name="noise")

    def call(self, rows: Any, training: bool = False) -> Any:
        if not training:
            return rows
        noise = keras.random.normal([tf.shape(rows)[0], 1, self.numbers], stddev=self.spread, seed=self._seeds)
        return rows + tf.pad(noise, [(0, 0), (0, 0), (0, rows.shape[2] - self.numbers)])

    def compute_output_shape(self, shape: Dimensions) -> Dimensions:
        return shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"numbers": self.numbers, "spread": self.spread}


@keras.saving.register_keras_serializable("automl")
class Normalised(keras.layers.Layer):
    """Scales each row's features to a mean square of 1."""

    def call(self, features: Any) -> Any:
        return features * tf.math.rsqrt(tf.reduce_mean(tf.square(features), axis=1, keepdims=True) + 1e-5)

    def compute_output_shape(self, shape: Dimensions) -> Dimensions:
        return shape


@keras.saving.register_keras_serializable("automl")
class Shortcut(keras.layers.Layer):
    """Adds a layer's input to its output, as far as the narrower of the two reaches."""

    def call(self, pair: list[Any]) -> Any:
        before, after = pair
        lacking = after.shape[1] - before.shape[1]
        if lacking:
            before = tf.pad(before, [(0, 0), (0, lacking), (0, 0)]) if lacking > 0 else before[:, :lacking]
        return before + after

    def compute_output_shape(self, shapes: list[Dimensions]) -> Dimensions:
        return shapes[1]


@keras.saving.register_keras_serializable("automl")
class LogLink(keras.layers.Layer):
    """From the log of a prediction over the target's mean, to the standardised target that every network gives."""

    def __init__(self, mean_over_spread: float, highest: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mean_over_spread, self.highest = mean_over_spread, highest

    def call(self, logs: Any) -> Any:
        return (tf.exp(tf.clip_by_value(logs, _LOWEST_LOG, self.highest)) - 1) * self.mean_over_spread

    def compute_output_shape(self, shape: Dimensions) -> Dimensions:
        return shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"mean_over_spread": self.mean_over_spread, "highest": self.highest}
