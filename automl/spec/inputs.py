"""The plain facts about each kind of input.

A layer that does different work for each has a table of its own under the same names: `data.inputs`,
`networks` (build, cost and custom), `search.defaults`, `report.card` and `report.explain`.
"""

from collections.abc import Callable
from typing import NamedTuple

from automl.spec.choices import InputName, ModelKind
from automl.spec.recipe import Shape


class Traits(NamedTuple):
    noun: str  # for several examples
    placeholder: str  # for new input, in a suggested command
    models: tuple[ModelKind, ...]  # the default first
    class_metric: str  # the default for classes
    has_folds: bool
    has_baselines: bool
    allows_half_precision: bool
    many: int  # from so many training examples, a tenth is enough to validate on
    seconds_to_score: Callable[[Shape], float]  # one test example, by the final model


TRAITS: dict[InputName, Traits] = {
    "rows": Traits(
        noun="rows",
        placeholder="NEW.csv",
        models=("dense",),
        class_metric="log_loss",
        has_folds=True,
        has_baselines=True,
        allows_half_precision=False,
        many=20_000,
        seconds_to_score=lambda shape: shape.inputs[0] * shape.members / 1_300_000,
    ),
    "pixels": Traits(
        noun="images",
        placeholder="IMAGES",
        models=("conv", "dense"),
        class_metric="accuracy",
        has_folds=False,
        has_baselines=False,
        allows_half_precision=True,
        many=1_000,
        seconds_to_score=lambda shape: 1e-5,
    ),
}
