"""Random shifts, rotations and flips of a batch, inside the compiled epoch."""

import math
from typing import Any

from automl.networks.runtime import tf
from automl.spec.recipe import Recipe


def augment(images: Any, recipe: Recipe, seed: Any) -> Any:
    """Change each image (rows, height, width, channels) as `seed` decides. Edge pixels fill what is uncovered."""
    if not (recipe.shift or recipe.rotation or recipe.flip):
        return images
    _, height, width, _ = images.shape
    down, right, turn, zoom, coin = tf.unstack(tf.random.stateless_uniform([5, tf.shape(images)[0]], seed, -1, 1))
    down, right = (
        tf.round(draw * (min(recipe.shift, side // 4) + 0.499)) for draw, side in ((down, height), (right, width))
    )
    mirror = tf.where(coin < 0, -1.0, 1.0) if recipe.flip else tf.ones_like(coin)
    if recipe.rotation and min(height, width) > 1:
        angle = math.radians(recipe.rotation)
        return _warp(images, down, right, turn * angle, 1 + zoom * min(angle / 2, 0.2), mirror)

    # Whole pixels: two gathers of contiguous lines are several times quicker than interpolating.
    images = tf.gather(images, _lines(height, down, tf.ones_like(mirror)), batch_dims=1)
    columns = tf.gather(tf.transpose(images, [0, 2, 1, 3]), _lines(width, right, mirror), batch_dims=1)
    return tf.transpose(columns, [0, 2, 1, 3])


def _lines(count: int, shift: Any, direction: Any) -> Any:
    middle = (count - 1) / 2
    positions = (tf.range(count, dtype=tf.float32) - middle) * direction[:, None] + middle + shift[:, None]
    return tf.cast(tf.clip_by_value(positions, 0, count - 1), tf.int32)


def _warp(images: Any, down: Any, right: Any, angle: Any, zoom: Any, mirror: Any) -> Any:
    _, height, width, _ = images.shape
    x, y = (width - 1) / 2, (height - 1) / 2
    cos, sin, zero = zoom * tf.cos(angle), zoom * tf.sin(angle), tf.zeros_like(angle)
    a, b, c, d = cos * mirror, -sin, sin * mirror, cos
    warped = tf.raw_ops.ImageProjectiveTransformV3(
        images=images,
        transforms=tf.stack([a, b, x - a * x - b * y + right, c, d, y - c * x - d * y + down, zero, zero], axis=1),
        output_shape=[height, width],
        fill_value=0.0,
        interpolation="BILINEAR",
        fill_mode="NEAREST",
    )
    return tf.ensure_shape(warped, images.shape)
