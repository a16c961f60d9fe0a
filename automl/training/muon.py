"""Muon (Jordan et al. 2024): a kernel moves about as far in every direction of its momentum, however faint."""

from typing import Any

from automl.networks.layers import MemberDense
from automl.networks.runtime import keras, tf

_MOMENTUM = 0.95
_POLYNOMIAL = (3.4445, -4.7750, 2.0315)  # which draws singular values toward 1
_ROUNDS = 3  # the usual five train no better here, and take longer
_LIKE_ADAM = 0.2  # the usual size of Adam's steps, so that both take the same rate


def kernels_of(model: keras.Model) -> list[keras.Variable]:
    """Those of a table's hidden layers, and of convolutions. Adam moves the rest, such as an image's wide head."""
    return [
        layer.kernel
        for layer in model.layers
        if isinstance(layer, keras.layers.Conv2D) or (isinstance(layer, MemberDense) and not layer.last)
    ]


def move(kernel: Any, momentum: Any, gradient: Any, rate: Any, half: bool) -> None:
    ahead = gradient + _MOMENTUM * momentum.assign(_MOMENTUM * momentum + gradient)
    matrices = tf.reshape(ahead, [-1, kernel.shape[-1]]) if kernel.shape.rank == 4 else ahead  # filters as columns
    size = _LIKE_ADAM * max(matrices.shape[-2:]) ** 0.5
    kernel.assign_sub(rate * size * tf.reshape(_evened(matrices, half), kernel.shape), read_value=False)


def _evened(matrices: Any, half: bool) -> Any:
    """Newton-Schulz rounds, on the smaller of the two Gram matrices."""
    is_wide = matrices.shape[-2] <= matrices.shape[-1]
    x = matrices * tf.math.rsqrt(tf.reduce_sum(tf.square(matrices), [-2, -1], keepdims=True) + 1e-30)
    x = tf.cast(x, tf.bfloat16) if half else x
    (a, b, c), identity = _POLYNOMIAL, tf.eye(min(x.shape[-2:]), dtype=x.dtype)
    for _ in range(_ROUNDS):
        gram = tf.matmul(x, x, transpose_a=not is_wide, transpose_b=is_wide)
        factor = a * identity + tf.matmul(gram, b * identity + c * gram)
        x = tf.matmul(factor, x) if is_wide else tf.matmul(x, factor)
    return tf.cast(x, tf.float32)
