"""What a table network pays for its weights. Both prices fall with the number of rows, as a prior's pull does."""

from typing import Any

from automl.networks.layers import MemberDense
from automl.networks.runtime import keras, tf
from automl.spec.recipe import Recipe


def penalties(model: keras.Model, recipe: Recipe, rows: int) -> list[Any]:
    layers = [layer for layer in model.layers if isinstance(layer, MemberDense)]
    found = []
    if recipe.penalty:
        squares = tf.add_n([tf.reduce_sum(tf.square(layer.weighing())) for layer in layers])
        found.append(recipe.penalty / rows * squares)
    if recipe.sparsity:
        lengths = tf.sqrt(tf.reduce_sum(tf.square(layers[0].weighing()), axis=1) + 1e-8)
        found.append(recipe.sparsity / rows**0.5 * tf.reduce_sum(lengths))
    return [each / layers[0].kernel.shape[0] for each in found]  # the loss is a mean over the members too
