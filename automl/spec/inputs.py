"""The plain facts about each kind of input.

A layer that does different work for each has a table of its own under the same names: `data.inputs`,
`search.defaults` and `report.card`. Those of `networks` go by `Shape.kind`.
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


def _seconds_for_a_row(shape: Shape) -> float:
    plain = shape.code_positions.stop
    return (plain + (shape.inputs[0] - plain + sum(bag.entries for bag in shape.bags)) / 10) * shape.members / 1_300_000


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
        seconds_to_score=_seconds_for_a_row,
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
    "features": Traits(
        noun="images",
        placeholder="IMAGES",
        models=("pretrained",),
        class_metric="accuracy",
        has_folds=True,
        has_baselines=True,
        allows_half_precision=False,
        many=20_000,
        seconds_to_score=_seconds_for_a_row,
    ),
}
