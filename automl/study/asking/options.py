"""The options of `optimize`, whether they come from flags, a study file or Python."""

import pickle
from collections.abc import Callable, Mapping
from typing import Any, Self

from pydantic import Field, InstanceOf, ValidationError, field_validator

from automl.errors import InputError, did_you_mean
from automl.scoring.metrics import METRICS
from automl.spec.own import OWN, Own
from automl.spec.settings import Budget, PathText, Settings, Whole

# For a value of the wrong shape, where pydantic speaks of tuples, dictionaries and instances.
_WRONG_SHAPE = ("tuple_type", "dict_type", "model_type")
_SHAPES = {
    "space": "Give parameters with their values, in TOML below a line [space]",
    "queue": "Give a list of networks, in TOML each below a line [[queue]]",
    "cut": 'Give its three parts, in TOML as { at = 6, below = "poor", above = "good" }',
}


class Options(Settings, Budget):
    """The settings, and what may differ from one run to the next. It knows which of them were given."""

    name: str | None = None
    description: str = ""
    storage: str | None = Field(default=None, repr=False)
    data: PathText | None = None
    test_data: PathText | None = None
    encoding: str | None = None
    store_data: bool = False
    dry_run: bool = False
    workers: Whole | None = Field(default=None, ge=1, le=1024)
    cluster: str | None = None
    tensorboard: PathText | None = None
    own: InstanceOf[Own] = Own()  # no option of its own: `parse_options` gathers it from others

    @field_validator("metric")
    @classmethod
    def _check_metric(cls, metric: str | None) -> str | None:
        if metric is not None and metric not in METRICS:
            raise ValueError(f"there is no {metric!r}. {did_you_mean(metric, METRICS)}")
        return metric

    @property
    def budget(self) -> Budget | None:
        return Budget(trials=self.trials, timeout=self.timeout) if self.trials or self.timeout else None

    def given_settings(self) -> dict[str, Any]:
        """Those that were set, as opposed to left at their defaults."""
        return {name: getattr(self, name) for name in Settings.model_fields if name in self.model_fields_set}

    def overridden_by(self, flags: Self) -> Self:
        """A flag wins over a study file, and a budget is replaced whole."""
        options = self.replace(**{name: getattr(flags, name) for name in flags.model_fields_set})
        if flags.budget:
            options = options.replace(trials=flags.trials, timeout=flags.timeout)
        if options.data and options.data.startswith("tfds:"):
            options = options.replace(source=options.data, data=None)
        return options

    def applied_to(self, base: Settings) -> Settings:
        """The settings of a study that starts from `base`. A space is changed entry by entry."""
        return base.replace(**self.given_settings()).replace(space={**base.space, **self.space})


def parse_options(values: Mapping[str, Any], place: str) -> Options:
    """Validate options, or name the first wrong one. `image-size` and `image_size` are the same key."""
    values = {key.replace("-", "_"): value for key, value in values.items() if value is not None}
    objects = {key: values.pop(key) for key in vars(Own()) if not isinstance(values.get(key, ""), str)}
    try:
        options = Options(**values)
    except ValidationError as error:
        raise InputError(f"{place}: {_first_finding(error)}") from None
    return options.replace(**_named(objects, place), own=Own(**objects)) if objects else options


def _first_finding(error: ValidationError) -> str:
    first = error.errors()[0]
    option, key, given = str(first["loc"][0]), ".".join(map(str, first["loc"])), first["input"]
    if first["type"] == "extra_forbidden" and key == option:
        return f"there is no option {key!r}. {did_you_mean(key, Options.model_fields)}"
    if first["type"] == "value_error":
        return f"in {key}, {first['ctx']['error']}"
    remedy = _SHAPES.get(option, "Give a list of names") if first["type"] in _WRONG_SHAPE else first["msg"]
    if key == "storage" or first["type"] in ("missing", "extra_forbidden"):  # no value, or maybe a password
        return f"{key}. {remedy}."
    return f"{key} is {repr(given) if isinstance(given, str) else given}. {remedy}."


def _named(objects: dict[str, Any], place: str) -> dict[str, str]:
    """What stands for each in the study's settings."""
    import optuna

    wanted: dict[str, Any] = {
        "metric": Callable,
        "sampler": optuna.samplers.BaseSampler,
        "pruner": optuna.pruners.BasePruner,
    }
    for key, given in objects.items():
        if not isinstance(given, wanted[key]):
            raise InputError(f"{place}: {key} is {given!r}. Give a name, or a {wanted[key].__name__} in Python.")
    try:
        pickle.dumps(Own(**objects))
    except Exception as error:  # each object fails in its own way
        raise InputError(f"{place}: the {' or '.join(objects)} cannot be sent to the workers: {error}") from None
    names = dict.fromkeys(objects, OWN)
    if "metric" in objects:
        name = getattr(getattr(objects["metric"], "func", objects["metric"]), "__name__", "")
        names["metric"] = f"{OWN}_{name if name.isidentifier() else 'metric'}"
    return names
