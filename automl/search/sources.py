"""Where trials come from. The planner grants the first wish of `SOURCES` that is new and fits the time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from optuna.trial import FrozenTrial

from automl.search import defaults, neighbours, space
from automl.search.job import Job
from automl.search.pace import Length, Pace
from automl.spec.definition import Definition
from automl.spec.recipe import REPEATED, Params
from automl.spec.space import family, nearest
from automl.store.records import SAMPLED, Origin, Record, Source

_RECIPE = Length(share=0.25)
_SAMPLE = Length(share=0.12)

_FREE_EVERY = 5  # trials, at which TPE chooses every parameter
_NEAR_ATTEMPTS, _WIDE_ATTEMPTS = range(30), range(30, 150)

_LONGER_FROM = 0.5  # of the time gone
_LONGER_RUNS, _LONGER_AMONG = 3, 8  # so many of the best trials
_LONGER_AT_LEAST, _LONGER_AT_MOST = 1.4, 10  # times the leader's epochs
_STILL_IMPROVING = 0.75  # the best epoch came this late in the schedule


class Wish(NamedTuple):
    origin: Origin
    fixed: Params  # the sampler chooses the rest
    length: Length | None = None  # else its epochs stay, however long they take
    near: Params | None = None  # values from which the sampler must not stray far
    attempt: int = 0  # each draws other values


@dataclass(frozen=True)
class Situation:
    definition: Definition
    job: Job
    pace: Pace
    count: int  # of the study's trials
    leaders: Sequence[FrozenTrial]  # the complete trials, best first, without the longer runs of others
    cells: Sequence[Params]  # of a grid

    @property
    def share_left(self) -> float:
        """Of the command's time. Without a timeout, all of it."""
        return self.job.seconds_left() / self.job.seconds if self.job.seconds else 1.0


def queued(now: Situation) -> Iterator[Wish]:
    """What an entry leaves out comes from the first network. Its `filters` replaces that one's `filters_1` too."""
    first = defaults.first_network(defaults.recipes_of(now.definition))
    for number, entry in enumerate(now.definition.settings.queue, 1):
        rest = {name: value for name, value in first.items() if family(name) not in entry}
        yield Wish(
            Origin(Source.QUEUED, number), space.fitted(now.definition, rest | space.implied(entry, rest) | entry)
        )


def cells(now: Situation) -> Iterator[Wish]:
    for number, cell in enumerate(now.cells, 1):
        yield Wish(Origin(Source.CELL, number), cell)


def learned(now: Situation) -> Iterator[Wish]:
    """The best trials of the study that `--learn-from` named. A layer that one lacks is like its first."""
    first = defaults.first_network(defaults.recipes_of(now.definition))
    usual = {family(name): value for name, value in first.items() if family(name) in REPEATED}
    points = [
        {name: point.get(f"{name}_0", value) for name, value in usual.items()} | point
        for point in now.definition.learned
    ]
    return _listed(now, Source.LEARNED, points)


def longer(now: Situation) -> Iterator[Wish]:
    """Late in a run, the best trials that were still improving, with as many epochs as the time allows."""
    if now.share_left >= 1 - _LONGER_FROM:
        return
    improving = []
    for trial in now.leaders[:_LONGER_AMONG]:
        effort = Record.of(trial).effort
        if effort and effort.best_epoch >= _STILL_IMPROVING * trial.params["epochs"]:
            improving.append((trial, effort))
    for leader, effort in improving[:_LONGER_RUNS]:
        before = leader.params["epochs"]
        affordable = int(now.pace.usable_seconds() * effort.epochs_trained / effort.seconds)
        epochs = nearest(now.definition.space["epochs"], min(affordable, _LONGER_AT_MOST * before))
        if _LONGER_AT_LEAST * before <= epochs <= affordable:
            yield Wish(Origin(Source.LONGER, leader.number), leader.params | {"epochs": epochs})


def recipes(now: Situation) -> Iterator[Wish]:
    return _listed(now, Source.RECIPE, defaults.recipes_of(now.definition))


def near_a_leader(now: Situation) -> Iterator[Wish]:
    if now.definition.settings.sampler != "tpe" or not now.leaders:
        yield from (Wish(SAMPLED, {}, _SAMPLE, attempt=attempt) for attempt in _NEAR_ATTEMPTS)
        return
    for attempt in _NEAR_ATTEMPTS:
        random = np.random.default_rng([now.definition.settings.seed, now.count, attempt])
        leader = neighbours.choose_leader(now.leaders, random)
        # A leader that a short timeout cut down must not hold back the trials of a longer one.
        usual = now.pace.epochs(leader | {"epochs": now.pace.usual["epochs"]}, _SAMPLE._replace(least=0)) or 1
        leader = leader | {"epochs": max(leader["epochs"], usual)}
        kept, near = neighbours.anchors(leader, now.count % _FREE_EVERY == 0, random)
        yield Wish(SAMPLED, kept, _SAMPLE, near, attempt)


def anywhere(now: Situation) -> Iterator[Wish]:
    """For when all near a leader has been tried, or is too slow. In a space of slow networks, one gets more time."""
    if now.leaders and now.share_left < _SAMPLE.share:
        return
    last = Length(share=1, least=0, may_overrun=not now.job.seconds)
    for length in (_SAMPLE, _RECIPE._replace(least=0), last):
        yield from (Wish(SAMPLED, {}, length, attempt=attempt) for attempt in _WIDE_ATTEMPTS)


def _listed(now: Situation, source: Source, points: Sequence[Params]) -> Iterator[Wish]:
    """Until a trial has completed, a short one or an interrupted one is better than none."""
    length = _RECIPE if now.leaders else _RECIPE._replace(least=0, may_overrun=True)
    for number, point in enumerate(points, 1):
        yield Wish(Origin(source, number), space.fitted(now.definition, point), length if now.job.seconds else None)


Sources = tuple[Callable[[Situation], Iterator[Wish]], ...]

SOURCES: Sources = (queued, learned, longer, recipes, near_a_leader, anywhere)
OF_A_GRID: Sources = (queued, cells)
