"""Build the network that a recipe describes. Its outputs are logits, or the standardised target."""

import math
from typing import Any

import numpy as np

from automl.data.bags.rows import dense_of
from automl.data.dataset import Dataset
from automl.networks.contents import EncoderFeatures, TermSum
from automl.networks.cost import convolutions, pieces, term_size, term_spans, used_bags, used_levels, used_vectors
from automl.networks.layers import MemberDense, TableFeatures
from automl.networks.runtime import keras
from automl.networks.weightless import LogLink, Normalised, NumberNoise, Shortcut
from automl.spec.recipe import Recipe, Shape

_POOLING = {"max": keras.layers.MaxPooling2D, "average": keras.layers.AveragePooling2D}
_NORM_MOMENTUM = 0.9
_QUANTILE_ROWS = 20_000


def build(recipe: Recipe, data: Dataset, seed: int) -> keras.Model:
    """The same recipe, data and seed give the same weights."""
    keras.utils.set_random_seed(seed)
    return _NETWORKS[data.shape.kind](recipe, data)


def is_stacked(model: keras.Model) -> bool:
    """Whether the model holds a network for each fold: (rows, members, columns) to (rows, members, outputs)."""
    return len(model.outputs[0].shape) == 3


def standardised_pixels(shape: Shape) -> tuple[Any, Any]:
    """An image input, and its pixels with a mean of 0 and a spread of 1."""
    images = keras.Input(shape.inputs, name="images")
    return images, keras.layers.Rescaling(1 / shape.pixel_spread, -shape.pixel_mean / shape.pixel_spread)(images)


def _image_network(recipe: Recipe, data: Dataset) -> keras.Model:
    shape = data.shape
    images, x = standardised_pixels(shape)
    for filters, kernel, _, pool in convolutions(recipe, shape.inputs[:2]):
        x = keras.layers.Conv2D(filters, kernel, padding=recipe.padding, use_bias=not recipe.batch_norm)(x)
        pooling = _POOLING[recipe.pooling](pool) if pool != (1, 1) else None
        if pooling and recipe.pooling == "max":  # first, which leaves a quarter of the work for the rest
            x = pooling(x)
        if recipe.batch_norm:
            x = keras.layers.BatchNormalization(momentum=_NORM_MOMENTUM)(x)
        x = keras.layers.ReLU()(x)
        if pooling and recipe.pooling != "max":
            x = pooling(x)
    x = keras.layers.Flatten()(x)
    for width, activation in zip(recipe.width, recipe.activation, strict=True):
        x = keras.layers.Dense(width, None if recipe.dense_norm else activation)(x)
        if recipe.dense_norm:
            x = keras.layers.Activation(activation)(keras.layers.BatchNormalization(momentum=_NORM_MOMENTUM)(x))
        x = _dropped(x, recipe.dropout)
    return keras.Model(images, keras.layers.Dense(shape.outputs)(x))


def table_features(recipe: Recipe, shape: Shape, rows: Any, sample: np.ndarray | None) -> Any:
    """Of the rows' numbers, flags, codes and vectors. `sample` has training rows, to place and scale them by."""
    plain = TableFeatures(
        shape.numbers,
        shape.flags,
        used_levels(recipe, shape),
        recipe.embedding,
        recipe.frequency,
        pieces(recipe, shape),
    )
    layers: list[Any] = [
        plain,
        *(EncoderFeatures(*span, recipe.pretrained_scale) for span in used_vectors(recipe, shape)),
    ]
    parts = [layer(rows) for layer in layers]
    if sample is not None:
        for layer in layers:
            layer.adapt(sample)
    return parts[0] if len(parts) == 1 else keras.layers.Concatenate(axis=1)(parts)


def term_sums(recipe: Recipe, shape: Shape, rows: Any, units: int) -> tuple[Any, Any]:
    """The inputs for the rows' bags, and what they add up to."""
    entries = [keras.Input((2,), dtype="int64", name="places"), keras.Input((), name="weights")]
    sizes, used = zip(*term_spans(recipe, shape), strict=True)
    return entries, TermSum(sizes, used, units, recipe.ngram_scale, recipe.ngram_dropout)([rows, *entries])


def _training_sample(data: Dataset) -> np.ndarray:
    training = data.training_rows[0] if data.shape.members == 1 else np.arange(len(data.inputs))
    return dense_of(data.inputs)[training[:: 1 + len(training) // _QUANTILE_ROWS]]


def _table_network(recipe: Recipe, data: Dataset) -> keras.Model:
    shape = data.shape
    inputs = rows = keras.Input((shape.members, *shape.inputs), name="rows")
    blurred = NumberNoise(shape.numbers, recipe.noise)(rows) if recipe.noise and shape.numbers else rows
    x, sums = _dropped(table_features(recipe, shape, blurred, _training_sample(data)), recipe.input_dropout), None
    if any(used_bags(recipe, shape)):
        entries, sums = term_sums(recipe, shape, rows, term_size(recipe, shape))
        inputs = [rows, *entries]
    if sums is not None and recipe.width:
        x = keras.layers.Concatenate(axis=1)([x, sums])
    outputs = MemberDense(shape.outputs, last=True)(_hidden(x, recipe))
    if sums is not None and not recipe.width:  # a linear model, in which each term moves the outputs itself
        outputs += keras.ops.transpose(sums, [2, 0, 1])
    if recipe.has_log_link:
        highest = math.ceil(math.log(data.answers.max() / data.target.mean)) + 2  # a few times the largest answer
        outputs = LogLink(data.target.mean / data.target.spread, highest)(outputs)
    return keras.Model(inputs, outputs)


def _hidden(x: Any, recipe: Recipe) -> Any:
    for index, (width, activation) in enumerate(zip(recipe.width, recipe.activation, strict=True)):
        given = Normalised()(x) if index and recipe.connection != "plain" else x
        y = _dropped(keras.layers.Activation(activation)(MemberDense(width, scaled=index == 0)(given)), recipe.dropout)
        x = Shortcut()([x, y]) if index and recipe.connection == "residual" else y
    return x


def _dropped(x: Any, rate: float) -> Any:
    # Members see different rows, so they can share one mask, and random numbers are slow to draw.
    mask = (1, None, None) if len(x.shape) == 3 else None
    return keras.layers.Dropout(rate, mask)(x) if rate else x


_NETWORKS = {"rows": _table_network, "pixels": _image_network}
