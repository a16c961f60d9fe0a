"""What the time bought: the score that the final model would have had, had the study ended sooner."""

from typing import NamedTuple

from automl.scoring.metrics import metric_named
from automl.spec.result import Moment

_NOTHING = 0.002  # of the error. Choosing among more trials gains a little on validation rows by luck alone


class Gains(NamedTuple):
    metric: str
    history: tuple[Moment, ...]  # not empty
    seconds: float  # of all training

    def at(self, seconds: float) -> float | None:
        """None before the first trial had completed."""
        return next((moment.value for moment in reversed(self.history) if moment.seconds <= seconds), None)

    def steps(self) -> list[Moment]:
        """The first, then after an eighth, a quarter and half of the time, and the last."""
        steps = [self.history[0]]
        for seconds in (self.seconds / 8, self.seconds / 4, self.seconds / 2):
            if (value := self.at(seconds)) is not None and round(seconds) > round(steps[-1].seconds):
                steps.append(Moment(seconds=seconds, value=value))
        return [*steps, Moment(seconds=self.seconds, value=self.history[-1].value)]

    @property
    def has_stalled(self) -> bool:
        """Whether the last half of the time gained nothing."""
        halfway, last = self.at(self.seconds / 2), self.history[-1].value
        if halfway is None:
            return False
        metric = metric_named(self.metric)
        error = 1 - halfway if metric.maximize and metric.scale != "any" else abs(halfway)
        return abs(last - halfway) <= _NOTHING * error
