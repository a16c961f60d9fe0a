"""The default search spaces, and the general recipes that every study tries first.

They depend only on the kind and the size of the data. A study stores both, so a change here does not
change a study that exists.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from automl.search.defaults import contents, losses, pixels, tables
from automl.spec.choices import InputName, ModelKind
from automl.spec.definition import DataDefinition, Definition
from automl.spec.recipe import Params, Recipes
from automl.spec.space import Range, Space

# What `training = "plain"` fixes at its neutral value, unless the study's own space says otherwise.
OFF_WHEN_PLAIN = (
    *("dropout", "input_dropout", "embedding", "integer_categories", "batch_norm", "learning_rate", "schedule"),
    *("beta_2", "weight_decay", "averaging", "label_smoothing", "shift", "rotation", "flip", "ngram_dropout"),
    *("connection", "noise", "penalty", "sparsity", "optimizer", "bend", "padding", "dense_norm"),
)

_COMMON: Space = {
    "depth": Range(low=1, high=8, log=True),
    "width": Range(low=16, high=1024, log=True),
    "activation": ("relu", "silu", "gelu", "selu", "tanh", "sigmoid"),
    "dropout": (0.0, 0.1, 0.2, 0.3, 0.5),
    "learning_rate": Range(low=3e-4, high=2e-2, log=True),
    "schedule": ("linear", "cosine", "constant"),
    "weight_decay": Range(low=1e-3, high=2.0, log=True),
    "batch_size": Range(low=16, high=1024, log=True),
}


def space(data: DataDefinition, model: ModelKind) -> Space:
    epochs = Range(low=1, high=max(60, 16 * _usual_epochs(data)), log=True)
    chosen = {**_COMMON, "epochs": epochs, **_DEFAULTS[data.encoding.kind, model].space(data)}
    if not data.target.classes:
        del chosen["label_smoothing"]
    return chosen


def recipes(data: DataDefinition, model: ModelKind) -> list[Params]:
    """`width` stands for every layer's. What a recipe leaves out is off."""
    usual, listed = _usual_epochs(data), _DEFAULTS[data.encoding.kind, model].recipes(data)
    common = {"activation": "relu", "schedule": "linear"}
    return [
        {**common, **recipe, **loss, "epochs": max(1, round(length * usual))}
        for (length, recipe), loss in zip(listed, losses.for_recipes(data.target), strict=False)
    ]


def recipes_of(definition: Definition) -> Sequence[Params]:
    """A custom `build` needs only one, for its training parameters."""
    listed = definition.recipes or recipes(definition.data, definition.model)
    return [first_network(listed)] if definition.custom_build else listed


def first_network(listed: Sequence[Params]) -> Params:
    """The first recipe with a hidden layer. A grid, a queue and a custom `build` take from it what they leave out."""
    return next(recipe for recipe in listed if recipe["depth"])


def _table_space(data: DataDefinition) -> Space:
    return tables.space(data.shape) | contents.space(data.shape)


def _usual_epochs(data: DataDefinition) -> int:
    """Small data needs more passes, and large data more steps."""
    return max(1, round(1200 / max(data.rows, 100) ** 0.5))


def _row_recipes(data: DataDefinition) -> Recipes:
    if data.shape.is_all_contents:
        return contents.recipes_alone(data)
    recipes = tables.recipes(data)
    return contents.recipes_among(recipes) if data.shape.bags or data.shape.vectors else recipes


class _Defaults(NamedTuple):
    space: Callable[[DataDefinition], Space]  # where it differs from the common one
    recipes: Callable[[DataDefinition], Recipes]


_DEFAULTS: dict[tuple[InputName, ModelKind], _Defaults] = {
    ("rows", "dense"): _Defaults(_table_space, _row_recipes),
    ("features", "pretrained"): _Defaults(_table_space, _row_recipes),
    ("pixels", "dense"): _Defaults(pixels.dense_space, pixels.dense_recipes),
    ("pixels", "conv"): _Defaults(pixels.conv_space, pixels.conv_recipes),
}
