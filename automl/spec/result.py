"""A study's final model and its scores. It holds counts and curves, and no row of the data."""

from typing import Literal

from pydantic import Field

from automl.spec.encoding import Encoding, Target
from automl.spec.frozen import Frozen
from automl.spec.guidance import Guidance


class Member(Frozen):
    trial: int
    weight: float  # of its outputs. Calibration is part of it, so the weights need not add up to 1


class Blend(Frozen):
    """The final model: a weighted sum of trials' outputs."""

    members: tuple[Member, ...]  # the best trial first
    threshold: float | None = None
    validation: dict[str, float] = {}  # optimistic, since these rows chose the members

    @property
    def trials(self) -> tuple[int, ...]:
        return tuple(member.trial for member in self.members)

    @property
    def weights(self) -> tuple[float, ...]:
        return tuple(member.weight for member in self.members)


class Moment(Frozen):
    seconds: float  # during which the study had been training, over all its runs
    value: float  # of its metric, on validation rows


class Standing(Frozen):
    """The best blend so far, which the workers keep up to date, and each moment at which it got better."""

    blend: Blend
    history: tuple[Moment, ...]


class Scores(Frozen):
    rows: int
    metrics: dict[str, float]
    interval: tuple[float, float] | None  # None when these rows leave the metric undefined, or are all one group
    baseline: float | None
    confusion: tuple[tuple[int, int, int | float], ...] = ()  # (actual, predicted, rows by weight), where there are any
    repeated_rows: int = 0  # rows that are copies of training rows
    without_repeated: float | None = None
    beats_guessing: bool | None = None  # clearly, by a paired test. None where that is not known
    left_out: tuple[float, ...] = Field(default=(), repr=False)  # of `scoring.intervals.Estimate`, for a paired test
    by: dict[str, Scores] = {}  # of subgroups, where those were asked for


class Refit(Frozen):
    """The final model's members, trained again on all rows once they were scored. This is what predicts."""

    encoding: Encoding
    target: Target
    rows: int


class Result(Frozen):
    complete_trials: int  # that it was chosen from. A result from more trials is the newer one
    blend: Blend
    parameters: int
    test: Scores
    curves: dict[str, list[float]] = {}  # of the first member, by epoch
    layers: tuple[tuple[str, str, int], ...] = ()  # likewise: kind, output size, parameters
    by_threshold: dict[str, list[float]] = {}  # two classes, on the validation rows
    residuals: dict[str, list[float]] = {}  # regression, on the test rows, in bands of the prediction
    lift: dict[str, list[float]] = {}  # two classes, on the test rows: the share found among each share called
    reliability: dict[str, list[float]] = {}  # classes, on the test rows: what came true, in bands of the probability
    refit: Refit | None = None
    guidance: Guidance = Guidance()  # of the model that predicts


class Baseline(Frozen):
    """Another kind of model, scored on the same test rows."""

    name: str
    value: float
    training_rows: int
    left_out: tuple[float, ...] = ()


class Comparison(Frozen):
    """Two models on the same rows."""

    metric: str
    first: Scores
    second: Scores
    difference: float  # the second's score less the first's
    interval: tuple[float, float] | None  # paired
    better: Literal["first", "second"] | None  # where the interval leaves no doubt


class Shift(Frozen):
    """How far a column, or the predictions, have moved since training."""

    column: str
    distance: float  # the share of the rows that would have to change, for the old spread to be back
    has_moved: bool  # by more than chance
    importance: float | None  # its share in how much all columns move the predictions
    change: str  # the largest, in words


class Drift(Frozen):
    rows: int
    has_moved: bool
    columns: tuple[Shift, ...]  # those that have moved and matter come first
    predictions: Shift | None


def number(value: float | None) -> str:
    """A score with four digits that matter, and never an exponent for everyday sizes."""
    if value is None:
        return ""
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    if value == 0 or 1e-3 <= abs(value) < 10:
        return f"{value:.4f}"
    return f"{value:.4g}"
