"""What we record about a trial. Only this module reads and writes the trial attributes that hold it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from optuna.trial import FrozenTrial

from automl.scoring.metrics import METRICS
from automl.spec.recipe import Params

_ORIGIN = "automl:origin"


class Source(StrEnum):
    QUEUED = "queued"  # by the study file
    ENQUEUED = "queued trial"  # through Optuna
    CELL = "cell"
    LEARNED = "learned"  # from an earlier study
    RECIPE = "recipe"
    LONGER = "longer"
    SAMPLED = "sampled"


class Origin(NamedTuple):
    """Why a trial was tried. No two trials may have the same one, unless they were sampled."""

    source: Source
    number: int | None = None  # of the cell, the recipe, or the trial that runs longer

    def __str__(self) -> str:
        return self.source if self.number is None else f"{self.source} {self.number}"


SAMPLED = Origin(Source.SAMPLED)


class Effort(NamedTuple):
    seconds: float
    epochs_trained: int
    best_epoch: int  # counted from 1


@dataclass(frozen=True)
class Record:
    """A trial starts with the first three. Writing a record leaves alone what it does not set."""

    origin: Origin = SAMPLED
    architecture: str | None = None
    parameters: int | None = None

    effort: Effort | None = None
    scores: dict[str, float] = field(default_factory=dict)  # on validation rows
    threshold: float | None = None
    diverged: bool = False
    error: str | None = None

    @classmethod
    def of(cls, trial: FrozenTrial) -> Record:
        attrs = trial.user_attrs
        has_effort = all(name in attrs for name in Effort._fields)
        return cls(
            origin=origin_of(trial),
            architecture=attrs.get("architecture"),
            parameters=attrs.get("parameters"),
            effort=Effort(*(attrs[name] for name in Effort._fields)) if has_effort else None,
            scores={name: attrs[name] for name in METRICS if name in attrs},
            threshold=attrs.get("threshold"),
            diverged=attrs.get("diverged", False),
            error=attrs.get("error"),
        )

    def user_attrs(self) -> dict[str, Any]:
        attrs = {
            "architecture": self.architecture,
            "parameters": self.parameters,
            **(self.effort._asdict() if self.effort else {}),
            **self.scores,
            "threshold": self.threshold,
            "diverged": self.diverged or None,
            "error": self.error,
        }
        return {name: value for name, value in attrs.items() if value is not None}

    def system_attrs(self) -> dict[str, Any]:
        return {} if self.origin == SAMPLED else {_ORIGIN: str(self.origin)}


def origin_of(trial: FrozenTrial) -> Origin:
    if _ORIGIN not in trial.system_attrs:
        return SAMPLED
    source, _, number = trial.system_attrs[_ORIGIN].rpartition(" ")
    return Origin(Source(source), int(number))


def enqueued_params(trial: FrozenTrial) -> Params:
    """What `optuna.Study.enqueue_trial` was given."""
    return trial.system_attrs.get("fixed_params", {})


def own_trials(trials: Iterable[FrozenTrial]) -> list[FrozenTrial]:
    """Without those that a user asked for or added through Optuna, and which we never trained."""
    return [trial for trial in trials if "architecture" in trial.user_attrs]


def seconds_trained(trials: Iterable[FrozenTrial]) -> float:
    """During which at least one of the finished trials was training. The pauses between runs do not count."""
    spans = []
    for trial in trials:
        if trial.datetime_complete and (effort := Record.of(trial).effort):
            end = trial.datetime_complete.timestamp()
            spans.append((end - effort.seconds, end))
    seconds, reached = 0.0, 0.0
    for start, end in sorted(spans):
        seconds += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return seconds
