"""The search space at work: resolve it for a study, suggest from it, and fit given values into it."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import optuna

from automl.errors import InputError, did_you_mean, some
from automl.search import defaults
from automl.search.defaults import losses
from automl.spec.choices import ModelKind
from automl.spec.definition import DataDefinition, Definition
from automl.spec.recipe import LINKED_LOSSES, PER_COLUMN, REPEATED, Params, Recipe
from automl.spec.settings import Settings
from automl.spec.space import FAMILIES, PARAMETERS, Range, Space, dimension_of, family, nearest, parse_value

MAX_CELLS = 20_000
MAX_LAYERS = int(PARAMETERS["depth"].high)
_ARCHITECTURE = (
    "blocks",
    "filters",
    "convolutions",
    "kernel_size",
    "padding",
    "pooling",
    "batch_norm",
    "dense_norm",
    "depth",
    "width",
    "activation",
    "dropout",
    "connection",
    "embedding",
    "frequency",
    "bins",
    "input_dropout",
    "noise",
    "integer_categories",
    *PER_COLUMN,
    "word_pairs",
    "ngram_size",
    "ngram_scale",
    "ngram_dropout",
    "pretrained_scale",
    "views",
    "link",
    "penalty",
    "sparsity",
    "optimizer",
)
_NEEDS = {
    "frequency": ("embedding", ("periodic",)),
    "bins": ("embedding", ("piecewise",)),
    "penalty": ("depth", (0,)),
    "link": ("loss", LINKED_LOSSES),
}
_IN_HIDDEN_LAYERS = ("dropout", "connection", "ngram_size", "optimizer", "dense_norm")


def resolve_space(settings: Settings, data: DataDefinition, model: ModelKind, custom_build: bool) -> Space:
    """The default space for this kind of data, with the study's own entries in place."""
    space = defaults.space(data, model) | losses.space(data, settings, custom_build)
    if custom_build:
        space = {name: dimension for name, dimension in space.items() if name not in _ARCHITECTURE}
    if custom_build and "averaging" in space:  # the user's batch statistics would not match averaged weights
        space["averaging"] = (0.0,)
    if foreign := [name for name in settings.space if family(name) not in space and name not in PER_COLUMN]:
        raise InputError(
            f"This study has no use for {some(foreign)} in its space, only for {some(space, 30)}. Remove it."
        )
    if settings.is_plain:
        space |= {name: (getattr(Recipe(), name),) for name in defaults.OFF_WHEN_PLAIN if name in space}
    if settings.sampler == "grid":  # a grid spans only what the study lists
        _check_grid(settings, custom_build)
        first = defaults.first_network(defaults.recipes(data, model))
        layers = {name: value for name, value in first.items() if name != family(name)}  # such as filters_1
        space |= {name: space[family(name)] for name in layers if family(name) not in (*settings.space, *settings.tie)}
        first = {family(name): value for name, value in reversed(layers.items())} | first
        space = {name: (nearest(dimension, _wanted(first, name)),) for name, dimension in space.items()}
    space |= settings.space
    losses.check(space, data.target)
    for entry in settings.queue:
        for name, value in entry.items():
            if family(name) not in space or nearest(dimension_of(space, name), value) != value:
                raise InputError(
                    f"The queue has {name} = {value!r}, which is outside the space. Allow it under [space]."
                )
    return space


def suggest(trial: optuna.trial.BaseTrial, definition: Definition) -> Recipe:
    """The one place that calls `suggest_*`. What a custom `build` has already suggested stays."""
    params = dict(trial.params)
    while name := _next_name(definition, params):
        dimension = dimension_of(definition.space, name)
        if not isinstance(dimension, Range):
            params[name] = trial.suggest_categorical(name, dimension)
        elif PARAMETERS[family(name)].kind is int:
            params[name] = trial.suggest_int(name, int(dimension.low), int(dimension.high), log=dimension.log)
        else:
            params[name] = trial.suggest_float(name, dimension.low, dimension.high, log=dimension.log)
    return definition.recipe(params)


def fitted(definition: Definition, wanted: Mapping[str, Any]) -> Params:
    """The point of the space that is nearest to the wanted values. `width` stands for every layer's."""
    params: Params = {}
    while name := _next_name(definition, params):
        params[name] = nearest(dimension_of(definition.space, name), _wanted(wanted, name))
    return params


def implied(wanted: Mapping[str, Any], others: Mapping[str, Any]) -> Params:
    """The values without which the wanted ones would have no effect, such as a periodic embedding for a `frequency`."""
    needs = [_NEEDS[name] for name in wanted if name in _NEEDS]
    return {name: values[0] for name, values in needs if others.get(name) not in values}


def check_point(definition: Definition, wanted: Mapping[str, Any]) -> None:
    """Refuse values that are not in the space. A custom `build` has parameters of its own."""
    for name, value in wanted.items():
        if family(name) not in definition.space:
            if not definition.custom_build:
                raise InputError(f"There is no parameter {name!r}. {did_you_mean(name, definition.space)}")
            continue
        try:
            parsed = parse_value(name, value.item() if hasattr(value, "item") else value)
        except ValueError as error:
            raise InputError(str(error)) from None
        if nearest(dimension_of(definition.space, name), parsed) != parsed:
            raise InputError(f"{name} = {value!r} is outside this study's space.")


def for_each_layer(wanted: Mapping[str, Any]) -> Params:
    """`width` as `width_0`, `width_1` and so on."""
    layers = {f"{name}_{layer}": wanted[name] for name in FAMILIES if name in wanted for layer in range(MAX_LAYERS)}
    return {**layers, **wanted}


def widened(definition: Definition, params: Params, factor: float) -> Params:
    """The same network with every layer so many times as wide, as far as the space allows."""
    sizes = [name for name in params if family(name) in {"width", "filters", "ngram_size"} & definition.space.keys()]
    return params | {name: nearest(dimension_of(definition.space, name), int(params[name] * factor)) for name in sizes}


def grid_cells(definition: Definition) -> list[Params]:
    def complete(params: Params) -> Iterator[Params]:
        name = _next_name(definition, params)
        if name is None:
            yield params
            return
        dimension = dimension_of(definition.space, name)
        values = range(int(dimension.low), int(dimension.high) + 1) if isinstance(dimension, Range) else dimension
        for value in values:
            yield from complete(params | {name: value})

    cells = list(itertools.islice(complete({}), MAX_CELLS + 1))
    if len(cells) > MAX_CELLS:
        raise InputError(
            f"The grid has more than {MAX_CELLS:,} cells, the limit. List fewer choices, or tie the layers."
        )
    return cells


def _next_name(definition: Definition, params: Params) -> str | None:
    """The first parameter that the values so far call for and do not have."""
    for name in PARAMETERS:
        if name not in definition.space or (name in _NEEDS and params.get(_NEEDS[name][0]) not in _NEEDS[name][1]):
            continue
        if name in _IN_HIDDEN_LAYERS and params.get("depth") == 0 and not (name == "optimizer" and "blocks" in params):
            continue
        names = [name]
        if name in REPEATED:
            layers = 1 if name in definition.settings.tie else params[REPEATED[name]]
            names = [f"{name}_{layer}" for layer in range(layers)]
        if name in PER_COLUMN:
            names = [f"{name}_{column}" for column in definition.data.shape.optional(name) if column < MAX_LAYERS]
        if lacking := [each for each in names if each not in params]:
            return lacking[0]
    return None


def _wanted(values: Mapping[str, Any], name: str) -> Any:
    for key in (name, family(name)):
        if key in values:
            return values[key]
    return family(name) in PER_COLUMN or getattr(Recipe(), name)


def _check_grid(settings: Settings, custom_build: bool) -> None:
    if custom_build or not settings.space:
        raise InputError(
            "A grid spans the choices under [space] in a study file, and no custom build(). List some there."
        )
    for name, dimension in settings.space.items():
        if isinstance(dimension, Range) and PARAMETERS[family(name)].kind is float:
            raise InputError(f"A grid cannot visit every value of the range {name}. List its choices.")
