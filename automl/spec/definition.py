"""What a study stores about itself: its resolved definition, and what its last run was given."""

from collections.abc import Mapping
from typing import Any

from automl.spec.choices import ModelKind
from automl.spec.encoding import Encoding, Target
from automl.spec.frozen import Frozen
from automl.spec.inputs import TRAITS, Traits
from automl.spec.recipe import Recipe, Shape
from automl.spec.settings import Budget, Settings
from automl.spec.space import Space, family


class FileForm(Frozen):
    """How a table stood in its file. The same bytes are read this way again, with no new guess."""

    checksum: str
    codec: str = "utf-8-sig"
    separator: str = ","
    sheet: str | None = None
    header: int = 0  # the rows above the one that names the columns


class Fingerprint(Frozen):
    """Hashes of the values as read, training rows first. They recognise the data, however it is saved."""

    columns: dict[str, str] = {}
    images: str | None = None
    target: str = ""
    split: str | None = None  # only where the study came without its split, which must then be made again


class SplitRule(Frozen):
    """How the rows were split. Where each one went is stored apart, as a `Split`."""

    folds: int  # 1 is a holdout
    validation_fraction: float  # of a holdout; folds ignore it
    group: str | None = None
    time: str | None = None


class DataDefinition(Frozen):
    """How the data was read, understood, split and encoded."""

    forms: tuple[FileForm, ...] = ()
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
        return TRAITS[self.shape.kind]


class Definition(Frozen):
    settings: Settings  # as asked for
    data: DataDefinition
    metric: str
    model: ModelKind
    space: Space  # complete, so that later defaults cannot change it
    custom_build: bool = False  # whether a Python study file builds the networks

    def recipe(self, params: Mapping[str, Any]) -> Recipe:
        """A trial's recipe. Parameters that a custom `build` suggests for itself are left out."""
        return Recipe.of({name: value for name, value in params.items() if family(name) in self.space})


class LastRun(Frozen):
    """Lets `--study` alone resume."""

    budget: Budget
    data: str | None = None
    test_data: str | None = None
    encoding: str | None = None
