"""A study's final model and its scores. It holds counts and curves, and no row of the data."""

from automl.spec.frozen import Frozen


class Member(Frozen):
    trial: int
    weight: float  # of its outputs. Calibration is part of it, so the weights need not add up to 1


class Blend(Frozen):
    """The final model: a weighted sum of trials' outputs."""

    members: tuple[Member, ...]  # the best trial first
    threshold: float | None = None
    validation: dict[str, float] = {}  # optimistic, since these rows chose the members

    @property
    def weights(self) -> tuple[float, ...]:
        return tuple(member.weight for member in self.members)


class Scores(Frozen):
    rows: int
    metrics: dict[str, float]
    interval: tuple[float, float] | None  # None when these rows leave the metric undefined
    baseline: float | None
    confusion: tuple[tuple[int, int, int], ...] = ()  # (actual, predicted, rows), for the cells that have any
    repeated_rows: int = 0  # rows whose inputs stand in the training rows too
    without_repeated: float | None = None


class Result(Frozen):
    complete_trials: int  # that it was chosen from. A result from more trials is the newer one
    blend: Blend
    parameters: int
    test: Scores
    curves: dict[str, list[float]] = {}  # of the first member, by epoch
    layers: tuple[tuple[str, str, int], ...] = ()  # likewise: kind, output size, parameters
    by_threshold: dict[str, list[float]] = {}  # two classes, on the validation rows
    residuals: dict[str, list[float]] = {}  # regression, on the test rows, in bands of the prediction


class Baseline(Frozen):
    """Another kind of model, scored on the same test rows."""

    name: str
    value: float
    training_rows: int


def number(value: float | None) -> str:
    """A score with four digits that matter, and never an exponent for everyday sizes."""
    if value is None:
        return ""
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    if value == 0 or 1e-3 <= abs(value) < 10:
        return f"{value:.4f}"
    return f"{value:.4g}"
