"""How a search space is written: each parameter is fixed, a list of choices, or a range."""

import math
import re
from typing import Any, NamedTuple, cast

from automl.errors import did_you_mean
from automl.spec.frozen import Frozen
from automl.spec.recipe import LINKED_LOSSES, PER_COLUMN, REPEATED

Value = bool | int | float | str


class Range(Frozen):
    low: int | float
    high: int | float
    log: bool = False


Dimension = Range | tuple[Value, ...]
Space = dict[str, Dimension]


class Allowed(NamedTuple):
    """The values that a parameter can take at all."""

    kind: type
    low: float = 0
    high: float = math.inf
    names: tuple[str, ...] = ()
    log: bool = False


ACTIVATIONS = ("relu", "tanh", "sigmoid", "gelu", "silu", "selu", "elu", "leaky_relu", "mish")

FAMILIES = (*REPEATED, *PER_COLUMN)  # the parameters that stand for several, numbered from 0 to 7

PARAMETERS = {
    "blocks": Allowed(int, 1, 6),
    "filters": Allowed(int, 1, 1024, log=True),
    "convolutions": Allowed(int, 1, 4),
    "kernel_size": Allowed(int, 1, 11),
    "padding": Allowed(str, names=("same", "valid")),
    "pooling": Allowed(str, names=("max", "average")),
    "batch_norm": Allowed(bool),
    "dense_norm": Allowed(bool),
    "depth": Allowed(int, 0, 8),
    "width": Allowed(int, 1, 8192, log=True),
    "activation": Allowed(str, names=ACTIVATIONS),
    "dropout": Allowed(float, 0, 0.95),
    "connection": Allowed(str, names=("plain", "normalised", "residual")),
    "embedding": Allowed(str, names=("none", "periodic", "piecewise")),
    "frequency": Allowed(float, 1e-4, 100, log=True),
    "bins": Allowed(int, 2, 256, log=True),
    "input_dropout": Allowed(float, 0, 0.95),
    "noise": Allowed(float, 0, 10),
    "integer_categories": Allowed(bool),
    "ngrams": Allowed(bool),
    "pretrained": Allowed(bool),
    "word_pairs": Allowed(bool),
    "ngram_size": Allowed(int, 1, 1024, log=True),
    "ngram_scale": Allowed(float, 1e-4, 100, log=True),
    "pretrained_scale": Allowed(float, 1e-4, 100, log=True),
    "ngram_dropout": Allowed(float, 0, 0.95),
    "views": Allowed(int, 1, 2),
    "loss": Allowed(str, names=(*LINKED_LOSSES, "poisson", "tweedie", "gamma")),
    "link": Allowed(str, names=("identity", "log")),
    "penalty": Allowed(float, 0, 1e6, log=True),
    "sparsity": Allowed(float, 0, 100, log=True),
    "optimizer": Allowed(str, names=("adam", "muon")),
    "learning_rate": Allowed(float, 1e-9, 1e38, log=True),
    "schedule": Allowed(str, names=("linear", "cosine", "constant")),
    "beta_2": Allowed(float, 0.5, 0.99999),
    "weight_decay": Allowed(float, 0, 100, log=True),
    "averaging": Allowed(float, 0, 1),
    "batch_size": Allowed(int, 1, 65536, log=True),
    "epochs": Allowed(int, 1, 100_000, log=True),
    "label_smoothing": Allowed(float, 0, 0.9),
    "shift": Allowed(int, 0, 64),
    "rotation": Allowed(float, 0, 180),
    "bend": Allowed(float, 0, 0.25),
    "flip": Allowed(bool),
}
OF_PIXELS = (
    *("blocks", "filters", "convolutions", "kernel_size", "padding", "pooling", "batch_norm", "dense_norm"),
    *("shift", "rotation", "bend", "flip"),
)


def family(name: str) -> str:
    """`width` for `width_2`; any other name as it is."""
    match = re.fullmatch(rf"({'|'.join(FAMILIES)})_[0-7]", name)
    return match[1] if match else name


def dimension_of(space: Space, name: str) -> Dimension:
    """`width_2` has its own entry, or else that of `width`."""
    return space[name if name in space else family(name)]


def parse_dimension(name: str, written: Any) -> Dimension:
    """Check one entry of a study file's `[space]`. Raises ValueError."""
    if isinstance(written, Range):
        written = written.model_dump()
    if not isinstance(written, dict):
        choices = written if isinstance(written, list | tuple) else [written]
        if not choices:
            raise ValueError(f"{name} has no choices. Give at least one.")
        return tuple(dict.fromkeys(parse_value(name, choice) for choice in choices))

    allowed = _allowed(name)
    if allowed.kind not in (int, float) or not {"low", "high"} <= set(written) <= {"low", "high", "log"}:
        raise ValueError(f"{name} must be a value, a list of choices or, for numbers, {{low = ..., high = ...}}.")
    low, high = parse_value(name, written["low"]), parse_value(name, written["high"])
    if low > high:
        raise ValueError(f"{name} has low = {low} above high = {high}. Swap them.")
    log = written.get("log", allowed.log and low > 0)
    if log and low <= 0:
        raise ValueError(f"{name} has a log range that starts at {low}. Start it above 0.")
    return Range(low=low, high=high, log=log)


def parse_value(name: str, value: Any) -> Any:
    """Check one value of a parameter. Raises ValueError."""
    allowed = _allowed(name)
    if allowed.kind is float and type(value) is int and abs(value) < 2**1023:
        value = float(value)
    if type(value) is not allowed.kind:
        wanted = {int: "a whole number", float: "a number", str: "text", bool: "true or false"}[allowed.kind]
        raise ValueError(f"{name} must be {wanted}, not {value!r}.")
    if isinstance(value, str):
        if value not in allowed.names:
            raise ValueError(f"{name} cannot be {value!r}. {did_you_mean(value, allowed.names)}")
    elif not allowed.low <= cast(float, value) <= allowed.high:
        raise ValueError(f"{name} must be between {allowed.low} and {allowed.high}, not {value!r}.")
    return value


def nearest(dimension: Dimension, value: Any) -> Any:
    """The value of the dimension that is closest to `value`."""
    if isinstance(dimension, Range):
        return min(max(value, dimension.low), dimension.high)
    if value in dimension or isinstance(value, str | bool):
        return value if value in dimension else dimension[0]
    return min(dimension, key=lambda choice: abs(choice - value))


def _allowed(name: str) -> Allowed:
    if family(name) not in PARAMETERS:
        raise ValueError(f"there is no parameter {name!r}. {did_you_mean(name, PARAMETERS)}")
    return PARAMETERS[family(name)]
