"""The options of `optimize` that a study stores: its settings and its budget."""

import os
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from automl.spec.choices import ModelKind, PrunerName, SamplerName, SplitName, TaskName, Training
from automl.spec.frozen import Frozen
from automl.spec.recipe import Params
from automl.spec.space import Space, parse_dimension, parse_value


def _not_a_truth(value: Any) -> Any:
    """pydantic would take true for 1."""
    if isinstance(value, bool):
        raise ValueError(f"{str(value).lower()} is not a number. Give one.")
    return value


def _one_label(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError(f"{value} is not a single name. Give one, without brackets.")
    return str(value)


Whole = Annotated[int, BeforeValidator(_not_a_truth)]
Number = Annotated[float, BeforeValidator(_not_a_truth)]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Label = Annotated[str, BeforeValidator(_one_label)]
PathText = Annotated[str, BeforeValidator(lambda value: os.fspath(value) if isinstance(value, os.PathLike) else value)]
Fraction = Annotated[float, Field(gt=0, le=0.5)]


class Cut(Frozen):
    """Turns a numeric target into two classes."""

    at: Number
    below: str
    above: str  # the class of `at` itself too


class Settings(Frozen):
    """The options that define a study. They are stored, and cannot change when it resumes."""

    source: str | None = None
    target: Label | None = None
    cut: Cut | None = None
    task: TaskName | None = None
    positive: Label | None = None
    drop: Names = ()
    categorical: Names = ()
    numeric: Names = ()
    text: Names = ()
    allow: Names = ()
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    split: SplitName = "auto"
    image_size: Whole | None = Field(default=None, ge=1, le=512)
    text_encoder: PathText | None = None
    image_encoder: PathText | None = None
    test_fraction: Fraction = 0.2
    validation_fraction: Fraction | None = None
    folds: Whole | None = Field(default=None, ge=1, le=20)

    metric: str | None = None
    model: ModelKind | None = None
    sampler: SamplerName | Literal["own"] = "tpe"
    pruner: PrunerName | Literal["own"] = "median"
    learn_from: str | None = None
    seed: Whole = Field(default=0, ge=0, lt=2**31)
    training: Training = "tuned"
    patience: Whole | None = Field(default=None, ge=0)
    max_parameters: Whole | None = Field(default=None, ge=1)
    space: Space = Field(default_factory=dict)
    tie: tuple[Literal["width", "activation", "filters"], ...] = ()
    queue: tuple[Params, ...] = ()

    @field_validator("space", mode="before")
    @classmethod
    def _parse_space(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        return {name: parse_dimension(name, entry) for name, entry in written.items()}

    @field_validator("text_encoder", "image_encoder")
    @classmethod
    def _spell_none(cls, name: str | None) -> str | None:
        return "none" if name == "None" else name

    @field_validator("queue")
    @classmethod
    def _parse_queue(cls, queue: tuple[Params, ...]) -> tuple[Params, ...]:
        return tuple({name: parse_value(name, value) for name, value in entry.items()} for entry in queue)

    @property
    def is_plain(self) -> bool:
        return self.training == "plain"

    @property
    def forced_kinds(self) -> dict[str, tuple[str, tuple[str, ...]]]:
        """For each option that sets a kind of column: that kind, and the columns that it names."""
        return {
            "categorical": ("category", self.categorical),
            "numeric": ("number", self.numeric),
            "text": ("text", self.text),
        }


class Budget(Frozen):
    trials: Whole | None = Field(default=None, ge=1, lt=2**63)
    timeout: Number | None = Field(default=None, gt=0, allow_inf_nan=False)
