"""The options of `optimize`, whether they come from flags, a study file or Python."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError, field_validator

from automl.errors import InputError, did_you_mean
from automl.spec.choices import MetricName, ModelKind, PrunerName, SamplerName, Task, Training
from automl.spec.frozen import Frozen
from automl.spec.recipe import Params
from automl.spec.space import Space, parse_dimension, parse_value

Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Label = Annotated[str, BeforeValidator(str)]
PathText = Annotated[str, BeforeValidator(lambda value: os.fspath(value) if isinstance(value, os.PathLike) else value)]
Fraction = Annotated[float, Field(gt=0, le=0.5)]


class Cut(Frozen):
    """Turns a numeric target into two classes."""

    at: float
    below: str
    above: str  # the class of `at` itself too


class Settings(Frozen):
    """The options that define a study. They are stored, and cannot change when it resumes."""

    source: str | None = None
    target: Label | None = None
    cut: Cut | None = None
    task: Task | None = None
    positive: Label | None = None
    drop: Names = ()
    categorical: Names = ()
    numeric: Names = ()
    allow: Names = ()
    group: str | None = None
    time: str | None = None
    image_size: int | None = Field(default=None, ge=1, le=512)
    test_fraction: Fraction = 0.2
    validation_fraction: Fraction | None = None
    folds: int | None = Field(default=None, ge=1, le=20)

    metric: MetricName | None = None
    model: ModelKind | None = None
    sampler: SamplerName = "tpe"
    pruner: PrunerName = "median"
    seed: int = Field(default=0, ge=0, lt=2**31)
    training: Training = "tuned"
    patience: int | None = Field(default=None, ge=0)
    max_parameters: int | None = Field(default=None, ge=1)
    space: Space = Field(default_factory=dict)
    tie: tuple[Literal["width", "activation", "filters"], ...] = ()
    queue: tuple[Params, ...] = ()

    @field_validator("space", mode="before")
    @classmethod
    def _parse_space(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        return {name: parse_dimension(name, entry) for name, entry in written.items()}

    @field_validator("queue")
    @classmethod
    def _parse_queue(cls, queue: tuple[Params, ...]) -> tuple[Params, ...]:
        return tuple({name: parse_value(name, value) for name, value in entry.items()} for entry in queue)


class Budget(Frozen):
    trials: int | None = Field(default=None, ge=1)
    timeout: float | None = Field(default=None, gt=0, allow_inf_nan=False)


class Options(Settings, Budget):
    """The settings, and what may differ from one run to the next."""

    name: str | None = None
    description: str = ""
    storage: str | None = Field(default=None, repr=False)
    data: PathText | None = None
    test_data: PathText | None = None
    encoding: str | None = None
    store_data: bool = False
    dry_run: bool = False
    workers: int | None = Field(default=None, ge=1, le=1024)
    cluster: str | None = None
    tensorboard: PathText | None = None

    def given(self) -> dict[str, Any]:
        """The options that were set, as opposed to left at their defaults."""
        return {name: getattr(self, name) for name in self.model_fields_set}


def parse_options(values: Mapping[str, Any], place: str) -> Options:
    """Validate options, or name the first wrong one. `image-size` and `image_size` are the same key."""
    try:
        return Options(**{key.replace("-", "_"): value for key, value in values.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden" and len(first["loc"]) == 1:
            finding = f"there is no option {key!r}. {did_you_mean(key, Options.model_fields)}"
        elif first["type"] == "value_error":
            finding = f"in {key}, {first['ctx']['error']}"
        else:
            shown = "" if key == "storage" else f" is {first['input']!r}"
            finding = f"{key}{shown}. {first['msg']}."
        raise InputError(f"{place}: {finding}") from None
