"""What a study stores about itself: its resolved definition, and what its last run was given."""

import math
from collections.abc import Mapping
from typing import Any, Self

from pydantic import model_validator

from automl.spec.choices import ModelKind
from automl.spec.encoding import Encoding, Target
from automl.spec.frozen import Frozen
from automl.spec.inputs import TRAITS, Traits
from automl.spec.own import Own, OwnMetric
from automl.spec.recipe import Params, Recipe, Shape
from automl.spec.settings import Budget, Settings
from automl.spec.space import Space, family


class FileForm(Frozen):
    """How a table stood in its file. The same bytes are read this way again, with no new guess."""

    checksum: str
    codec: str = "utf-8-sig"
    separator: str = ","
    escape: str | None = None  # that stands before a quote within a cell
    closes_quotes: bool = False  # whether a quote that is never closed ends with the file, and is no error
    sheet: str | None = None
    header: int = 0  # the rows above the one that names the columns, empty lines aside
    decimal: str | None = None  # of the file as a whole


class Reading(Frozen):
    """How a study reads its files. A study keeps the rules that it began with."""

    forms: tuple[FileForm, ...] = ()
    skips_hidden_sheets: bool = True
    inspects_quotes: bool = True  # for escapes, and for one that is never closed
    doubts_points: bool = True  # whether `3.750` needs something to show that it is a fraction
    turns_emnist_upright: bool = True


class Fingerprint(Frozen):
    """Hashes of the values as read, training rows first. They recognise the data, however it is saved."""

    columns: dict[str, str] = {}
    images: str | None = None
    target: str = ""
    weights: str | None = None
    split: str | None = None  # only where the study came without its split, which must then be made again


class SplitRule(Frozen):
    """How the rows were split. Where each one went is stored apart, as a `Split`."""

    folds: int  # 1 is a holdout
    validation_fraction: float  # of a holdout; folds ignore it
    group: str | None = None
    time: str | None = None
    cuts: tuple[str, str] | None = None  # in time: the first validation row's, and the first test row's
    entities: tuple[str, ...] = ()  # the columns that were found to name who or what a row is about
    copies: int = 0  # rows that repeat an earlier one, and stay on its side
    reason: str = ""  # where the user left the choice to us


class Provenance(Frozen):
    """What scoring a model on other rows needs to know of its study. It holds no trace of any row."""

    group: str | None = None
    time: str | None = None
    is_refitted: bool = False


class DataDefinition(Frozen):
    """How the data was read, understood, split and encoded."""

    reading: Reading = Reading()
    encoding: Encoding
    target: Target
    split: SplitRule
    shape: Shape
    rows: int  # for training and validation
    test_rows: int
    fingerprint: Fingerprint
    dropped: dict[str, str] = {}  # column names, with the reason
    notes: tuple[str, ...] = ()

    @property
    def traits(self) -> Traits:
        return TRAITS[self.encoding.kind]

    @property
    def has_images(self) -> bool:
        return self.encoding.kind != "rows" or any(each.is_of_images for each in self.encoding.embeddings)

    @property
    def encoder_parameters(self) -> int:
        return sum(encoder.parameters for encoder in self.encoding.encoders)

    def provenance(self, is_refitted: bool) -> Provenance:
        return Provenance(group=self.split.group, time=self.split.time, is_refitted=is_refitted)


class Definition(Frozen):
    settings: Settings  # as asked for
    data: DataDefinition
    metric: str
    model: ModelKind
    space: Space  # complete, so that later defaults cannot change it
    recipes: tuple[Params, ...] = ()  # likewise. A study of version 1 has none, and takes those of the day
    learned: tuple[Params, ...] = ()  # from an earlier study
    custom_build: bool = False  # whether a Python study file builds the networks
    own_metric_maximizes: bool | None = None  # where the metric is a function

    @model_validator(mode="after")
    def _name_own_metric(self) -> Self:
        if self.own_metric_maximizes is not None:
            vars(self)["metric"] = OwnMetric.of(self.metric, self.own_metric_maximizes)
        return self

    def given(self, own: Own) -> Self:
        """With the function of its own metric."""
        if self.own_metric_maximizes is None:
            return self
        return self.replace(metric=OwnMetric.of(self.metric, self.own_metric_maximizes, own.metric))

    @property
    def max_parameters(self) -> float:
        """What `--max-parameters` leaves for the networks, after the encoders."""
        return (self.settings.max_parameters or math.inf) - self.data.encoder_parameters

    def architecture(self, params: Mapping[str, Any]) -> str:
        return "custom" if self.custom_build else self.recipe(params).architecture()

    def recipe(self, params: Mapping[str, Any]) -> Recipe:
        """A trial's recipe. Parameters that a custom `build` suggests for itself are left out."""
        return Recipe.of({name: value for name, value in params.items() if family(name) in self.space})


class LastRun(Frozen):
    """Lets `--study` alone resume."""

    budget: Budget
    data: str | None = None
    test_data: str | None = None
    encoding: str | None = None
