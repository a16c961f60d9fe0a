"""Fit a user's own Keras model between our inputs and our loss."""

from collections.abc import Callable
from typing import Any

from automl.errors import InputError
from automl.networks.build import standardised_pixels, table_features, term_sums
from automl.networks.files import check_needs_no_code
from automl.networks.runtime import keras
from automl.spec.recipe import Recipe, Shape

_TERM_SIZE = 32


def wrap(build: Callable[[tuple[int, ...], int], Any], shape: Shape) -> keras.Model:
    """`build(input_shape, outputs)` gets standardised images, or a table's features as one vector a row."""
    inputs, features = _FEATURES[shape.kind](shape)
    own = build(tuple(features.shape[1:]), shape.outputs)
    if not isinstance(own, keras.Model):
        raise InputError(f"build() returned {type(own).__name__}. Return a keras.Model.")
    try:
        outputs = own(features)
    except ValueError as error:
        raise InputError(f"The model from build() does not take inputs of shape {features.shape}: {error}") from None
    if getattr(outputs, "shape", None) != (None, shape.outputs):
        raise InputError(
            f"The model from build() has outputs of shape {getattr(outputs, 'shape', 'a list')}. End it with "
            f"Dense(outputs), which is Dense({shape.outputs}) here."
        )
    if shape.outputs > 1 and _gives_probabilities(own):
        outputs = keras.ops.log(keras.ops.maximum(outputs, 1e-30))
    model = keras.Model(inputs, outputs)
    check_needs_no_code(model)
    return model


def _table_features(shape: Shape) -> tuple[Any, Any]:
    inputs = keras.Input(shape.inputs, name="rows")
    recipe, rows = Recipe(integer_categories=True), keras.ops.expand_dims(inputs, 1)
    features = table_features(recipe, shape, rows, None)
    if shape.bags:
        entries, sums = term_sums(recipe, shape, rows, _TERM_SIZE)
        inputs, features = [inputs, *entries], keras.ops.concatenate([features, sums], axis=1)
    return inputs, keras.ops.transpose(keras.ops.squeeze(features, 0))


def _gives_probabilities(model: keras.Model) -> bool:
    last = (getattr(model, "operations", None) or model.layers)[-1]
    if isinstance(last, keras.Model):
        return _gives_probabilities(last)
    squashing = (keras.activations.softmax, keras.activations.sigmoid)
    return type(last).__name__ in ("Softmax", "Sigmoid") or getattr(last, "activation", None) in squashing


_FEATURES = {"rows": _table_features, "pixels": standardised_pixels}
