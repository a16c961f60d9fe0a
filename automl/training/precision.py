"""Training in bfloat16, where the processor is quicker at it."""

import contextlib
import functools
import os
from collections.abc import Iterator
from pathlib import Path

from automl.networks.runtime import keras, tf

_HALF_PRECISION_LAYERS = (
    keras.layers.Dense,
    keras.layers.Conv2D,
    keras.layers.MaxPooling2D,
    keras.layers.ReLU,
    keras.layers.Flatten,
    keras.layers.Dropout,
)


@functools.cache
def has_fast_bfloat16() -> bool:
    """Whether this processor multiplies bfloat16 in hardware, through oneDNN. `AUTOML_PRECISION=float32` says no."""
    info = Path("/proc/cpuinfo")
    if os.environ.get("AUTOML_PRECISION") == "float32" or not info.exists() or tf.config.get_visible_devices("GPU"):
        return False
    from tensorflow.python.util._pywrap_util_port import IsMklEnabled

    return IsMklEnabled() and "avx512_bf16" in info.read_text()  # without oneDNN, bfloat16 is emulated


@contextlib.contextmanager
def half_precision(model: keras.Model) -> Iterator[None]:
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
