"""What a study stores about itself: its resolved definition, and what its last run was given."""

import json
from collections.abc import Mapping
from typing import Any

from automl.spec.choices import METRICS, MetricName, ModelKind
from automl.spec.encoding import ImageEncoding, TableEncoding, Target
from automl.spec.frozen import FORMATS, Frozen, check_format
from automl.spec.options import Budget, Settings
from automl.spec.recipe import Recipe, Shape
from automl.spec.space import Space, family


class DataDefinition(Frozen):
    """How the data was understood, split and encoded."""

    encoding: TableEncoding | ImageEncoding
    target: Target
    shape: Shape
    rows: int  # for training and validation
    test_rows: int
    validation_fraction: float  # of a holdout; folds ignore it
    fingerprint: dict[str, str]  # a hash of each column, of the target and of the split
    dropped: dict[str, str] = {}  # column names, with the reason
    notes: tuple[str, ...] = ()


class Definition(Frozen):
    format: int = FORMATS["study definition"]
    settings: Settings  # as asked for
    data: DataDefinition
    metric: MetricName
    model: ModelKind
    space: Space  # complete, so that later defaults cannot change it
    custom_build: bool = False  # whether a Python study file builds the networks

    @classmethod
    def parse(cls, stored: str) -> "Definition":
        values = json.loads(stored)
        check_format("study definition", values["format"])
        return cls(**values)

    @property
    def direction(self) -> str:
        return "maximize" if METRICS[self.metric].maximize else "minimize"

    def recipe(self, params: Mapping[str, Any]) -> Recipe:
        """A trial's recipe. Parameters that a custom `build` suggests for itself are left out."""
        return Recipe.of({name: value for name, value in params.items() if family(name) in self.space})


class LastRun(Frozen):
    """Lets `--study` alone resume."""

    budget: Budget
    data: str | None = None
    test_data: str | None = None
    encoding: str | None = None
