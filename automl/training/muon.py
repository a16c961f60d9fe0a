"""Muon (Jordan et al. 2024): a kernel moves about as far in every direction of its momentum, however faint."""

from typing import Any

from automl.networks.layers import MemberDense
from automl.networks.runtime import keras, tf
from automl.training.precision import has_fast_bfloat16

_MOMENTUM = 0.95
_POLYNOMIAL = (3.4445, -4.7750, 2.0315)  # which draws singular values toward 1
_ROUNDS = 3  # the usual five train no better here. With more than three, the scale in `_evened` would overflow
_LIKE_ADAM = 0.2  # the usual size of Adam's steps, so that both take the same rate


def kernels_of(model: keras.Model) -> list[keras.Variable]:
    """Those of a table's hidden layers, and of convolutions. Adam moves the rest, such as an image's wide head."""
    return [
        layer.kernel
        for layer in model.layers
        if isinstance(layer, keras.layers.Conv2D) or (isinstance(layer, MemberDense) and not layer.last)
    ]


def move(kernel: Any, momentum: Any, gradient: Any, rate: Any) -> None:
    ahead = gradient + _MOMENTUM * momentum.assign(_MOMENTUM * momentum + gradient)
    matrices = tf.reshape(ahead, [-1, kernel.shape[-1]]) if kernel.shape.rank == 4 else ahead  # filters as columns
    size = _LIKE_ADAM * max(matrices.shape[-2:]) ** 0.5
    evened, scale = _evened(matrices)
    tf.raw_ops.ResourceApplyGradientDescent(
        var=kernel.handle, alpha=rate * (size * scale), delta=tf.reshape(evened, kernel.shape)
    )


def _evened(matrices: Any) -> tuple[Any, float]:
    """Newton-Schulz rounds on the smaller of the two Gram matrices: x becomes (a + b * gram + c * gram ** 2) @ x.

    The result is the matrices times the number. Keeping that number apart spares each round a pass over memory.
    """
    is_wide = matrices.shape[-2] <= matrices.shape[-1]
    x = matrices * tf.math.rsqrt(tf.reduce_sum(tf.square(matrices), [-2, -1], keepdims=True) + 1e-30)
    x = tf.cast(x, tf.bfloat16) if has_fast_bfloat16() else x
    (a, b, c), scale = _POLYNOMIAL, 1.0
    for _ in range(_ROUNDS):
        gram = tf.matmul(x, x, transpose_a=not is_wide, transpose_b=is_wide)
        factor = _plus_identity(tf.matmul(gram, _plus_identity(gram, b / c / scale**2)), a / c / scale**4)
        x = tf.matmul(factor, x) if is_wide else tf.matmul(x, factor)
        scale = c * scale**5
    return tf.cast(x, tf.float32), scale


def _plus_identity(squares: Any, times: float) -> Any:
    return tf.linalg.set_diag(squares, tf.linalg.diag_part(squares) + times)
