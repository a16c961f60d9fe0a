"""Random shifts, flips, rotations and bends of a batch, inside the compiled epoch."""

import math
from typing import Any

import numpy as np

from automl.networks.runtime import tf
from automl.spec.recipe import Recipe

_WARPS = 16  # in a batch. Its images share them, which is several times quicker and trains as well
_KNOTS = 4  # along each side, which a bend pushes apart from one another


def augment(images: Any, recipe: Recipe, seed: Any) -> Any:
    """Change each image (rows, height, width, channels) as `seed` decides. Edge pixels fill what is uncovered."""
    if recipe.shift or recipe.flip:
        images = _moved(images, recipe, seed)
    if (recipe.rotation or recipe.bend) and min(images.shape[1:3]) > 1:
        images = _resampled(images, *_sources(images.shape[1], images.shape[2], recipe, tf.reverse(seed, [0])))
    return images


def _moved(images: Any, recipe: Recipe, seed: Any) -> Any:
    """By whole pixels, as two gathers of contiguous lines."""
    _, height, width, _ = images.shape
    down, right, coin = tf.unstack(tf.random.stateless_uniform([3, tf.shape(images)[0]], seed, -1, 1))
    down, right = (
        tf.round(draw * (min(recipe.shift, side // 4) + 0.499)) for draw, side in ((down, height), (right, width))
    )
    mirror = tf.where(coin < 0, -1.0, 1.0) if recipe.flip else tf.ones_like(coin)
    images = tf.gather(images, _lines(height, down, tf.ones_like(mirror)), batch_dims=1)
    columns = tf.gather(tf.transpose(images, [0, 2, 1, 3]), _lines(width, right, mirror), batch_dims=1)
    return tf.transpose(columns, [0, 2, 1, 3])


def _lines(count: int, shift: Any, direction: Any) -> Any:
    middle = (count - 1) / 2
    positions = (tf.range(count, dtype=tf.float32) - middle) * direction[:, None] + middle + shift[:, None]
    return tf.cast(tf.clip_by_value(positions, 0, count - 1), tf.int32)


def _sources(height: int, width: int, recipe: Recipe, seed: Any) -> tuple[Any, Any]:
    """The line and the column that each pixel of each warp comes from, as (warps, pixels)."""
    draws = tf.random.stateless_uniform([_WARPS, 3 + 2 * _KNOTS**2], seed, -1, 1)
    turn, taller, wider, down, right = tf.split(draws, [1, 1, 1, _KNOTS**2, _KNOTS**2], axis=1)
    angle = math.radians(recipe.rotation)
    cos, sin, zoom = tf.cos(turn * angle), tf.sin(turn * angle), min(angle / 2, 0.2)
    middle_y, middle_x = (height - 1) / 2, (width - 1) / 2
    lines, columns = np.indices((height, width), np.float32).reshape(2, -1)
    y, x = lines - middle_y, columns - middle_x
    pulls = recipe.bend * np.kron(_pulls(height), _pulls(width))
    return (
        middle_y + (1 + zoom * taller) * (cos * y + sin * x) + height * down @ pulls,
        middle_x + (1 + zoom * wider) * (cos * x - sin * y) + width * right @ pulls,
    )


def _pulls(side: int) -> np.ndarray:
    """How far each knot moves each pixel along a side. Every pixel moves as far on average."""
    distances = np.linspace(0, _KNOTS - 1, side) - np.arange(_KNOTS)[:, None]
    pulls = np.exp(-2 * distances**2)
    return (pulls / np.linalg.norm(pulls, axis=0)).astype(np.float32)


def _resampled(images: Any, y: Any, x: Any) -> Any:
    """Bilinear. The images of one warp lie side by side, so that each pixel is one contiguous stretch."""
    _, height, width, channels = images.shape
    rows, values = tf.shape(images)[0], height * width * channels
    each = (rows + _WARPS - 1) // _WARPS
    padded = tf.pad(tf.reshape(images, [rows, values]), [(0, _WARPS * each - rows), (0, 0)])
    groups = tf.reshape(padded, [_WARPS, each, values])
    pixels = tf.reshape(tf.transpose(groups, [0, 2, 1]), [_WARPS * height * width, channels * each])

    top, left = tf.clip_by_value(tf.floor(y), 0, height - 2), tf.clip_by_value(tf.floor(x), 0, width - 2)
    down, right = (tf.reshape(tf.clip_by_value(part, 0, 1), [-1, 1]) for part in (y - top, x - left))
    starts = height * width * tf.range(_WARPS)[:, None]
    corners = tf.reshape(starts + tf.cast(top * width + left, tf.int32), [-1])
    weights = {0: (1 - down) * (1 - right), 1: (1 - down) * right, width: down * (1 - right), width + 1: down * right}
    mixed = tf.add_n([weight * tf.gather(pixels, corners + offset) for offset, weight in weights.items()])

    groups = tf.transpose(tf.reshape(mixed, [_WARPS, values, each]), [0, 2, 1])
    return tf.reshape(groups, [-1, height, width, channels])[:rows]
