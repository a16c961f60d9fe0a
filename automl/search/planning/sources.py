"""Where trials come from. The planner grants the first wish of `SOURCES` that is new and fits the time."""

import random
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from optuna.trial import FrozenTrial

from automl.search import defaults, space
from automl.search.job import Job
from automl.search.leaders import Leader
from automl.search.planning import neighbours
from automl.search.planning.pace import Length, Pace
from automl.spec.definition import Definition
from automl.spec.recipe import REPEATED, Params
from automl.spec.space import family, nearest
from automl.store.records import SAMPLED, Origin, Record, Source

_RECIPE = Length(share=0.25)
_SAMPLE = Length(share=0.12)
_NEIGHBOUR = _SAMPLE._replace(least=0.6)
_SLOW_NEIGHBOUR = _RECIPE._replace(least=0.6)  # of a member that itself needed a recipe's share

_NEAR_ATTEMPTS, _WIDE_ATTEMPTS = range(30), range(30, 150)

_LONGER, _WIDER = 2, 1.4  # together about four times the work
_LEAST_GROWTH = 1.4  # of the work, where the time or the space allows less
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
    trials: Sequence[FrozenTrial]
    members: Sequence[Leader]  # of the blend, the weightiest first
    cells: Sequence[Params]  # of a grid
    visited: Collection[Origin]
    spread: int  # the first so many entries of a list come in a random order, so that workers choose different ones

    @property
    def share_left(self) -> float:
        """Of the command's time. Without a timeout, all of it."""
        return self.job.seconds_left() / self.job.seconds if self.job.seconds else 1.0

    def unvisited(self, source: Source, points: Sequence[Params]) -> list[tuple[Origin, Params]]:
        numbered = [(Origin(source, number), point) for number, point in enumerate(points, 1)]
        left = [(origin, point) for origin, point in numbered if origin not in self.visited]
        first = left[: self.spread]
        return random.Random().sample(first, len(first)) + left[self.spread :]


def queued(now: Situation) -> Iterator[Wish]:
    """What an entry leaves out comes from the first network. Its `filters` replaces that one's `filters_1` too."""
    first = defaults.first_network(defaults.recipes_of(now.definition))
    for origin, entry in now.unvisited(Source.QUEUED, now.definition.settings.queue):
        rest = {name: value for name, value in first.items() if family(name) not in entry}
        yield Wish(origin, space.fitted(now.definition, rest | space.implied(entry, rest) | entry))


def cells(now: Situation) -> Iterator[Wish]:
    for origin, cell in now.unvisited(Source.CELL, now.cells):
        yield Wish(origin, cell)


def learned(now: Situation) -> Iterator[Wish]:
    """The best trials of the study that `--learn-from` named. A layer that one lacks is like its first."""
    first = defaults.first_network(defaults.recipes_of(now.definition))
    usual = {family(name): value for name, value in first.items() if family(name) in REPEATED}
    points = [
        {name: point.get(f"{name}_0", value) for name, value in usual.items()} | point
        for point in now.definition.learned
    ]
    return _listed(now, Source.LEARNED, points)


def recipes(now: Situation) -> Iterator[Wish]:
    return _listed(now, Source.RECIPE, defaults.recipes_of(now.definition))


def longer(now: Situation) -> Iterator[Wish]:
    """Members that were still improving run again, wider too if they can, until that has taken half of the time."""
    if not now.job.seconds or _share_of_longer_runs(now.trials) >= 0.5:
        return
    for member, _ in now.members:
        effort, before = Record.of(member).effort, member.params
        if not effort or effort.best_epoch < _STILL_IMPROVING * before["epochs"]:
            continue
        for params in (_wider(now.definition, before), before):
            work = now.pace.guess(params) / now.pace.guess(before)  # of an epoch
            affordable = int(now.pace.usable_seconds() * effort.epochs_trained / effort.seconds / work)
            epochs = nearest(now.definition.space["epochs"], min(affordable, _LONGER * before["epochs"]))
            if before["epochs"] <= epochs <= affordable and work * epochs >= _LEAST_GROWTH * before["epochs"]:
                yield Wish(Origin(Source.LONGER, member.number), params | {"epochs": epochs})


def near_a_member(now: Situation) -> Iterator[Wish]:
    if now.definition.settings.sampler != "tpe" or not now.members:
        yield from (Wish(SAMPLED, {}, _SAMPLE, attempt=attempt) for attempt in _NEAR_ATTEMPTS)
        return
    for attempt in _NEAR_ATTEMPTS:
        chance = np.random.default_rng([now.definition.settings.seed, len(now.trials), attempt])
        leader = neighbours.choose_leader(now.members, now.trials, chance)
        # A leader that a short timeout cut down must not hold back the trials of a longer one.
        usual = now.pace.epochs(leader | {"epochs": now.pace.usual["epochs"]}, _SAMPLE._replace(least=0)) or 1
        leader = leader | {"epochs": max(leader["epochs"], usual)}
        length = _NEIGHBOUR if now.pace.epochs(leader, _NEIGHBOUR) else _SLOW_NEIGHBOUR
        yield Wish(SAMPLED, neighbours.kept_values(leader, chance), length, leader, attempt)


def anywhere(now: Situation) -> Iterator[Wish]:
    """For when all near the members has been tried, or is too slow. In a space of slow networks, one gets more time."""
    if now.members and now.share_left < _SAMPLE.share:
        return
    last = Length(share=1, least=0, may_overrun=not now.job.seconds)
    for length in (_SAMPLE, _RECIPE._replace(least=0), last):
        yield from (Wish(SAMPLED, {}, length, attempt=attempt) for attempt in _WIDE_ATTEMPTS)


def _listed(now: Situation, source: Source, points: Sequence[Params]) -> Iterator[Wish]:
    """Until a trial has completed, a short one or an interrupted one is better than none."""
    length = _RECIPE if now.members else _RECIPE._replace(least=0, may_overrun=True)
    for origin, point in now.unvisited(source, points):
        yield Wish(origin, space.fitted(now.definition, point), length if now.job.seconds else None)


def _wider(definition: Definition, params: Params) -> Params:
    """At a rate that is lower by as much, without which a wide network does not settle."""
    wider = space.widened(definition, params, _WIDER)
    rate = nearest(definition.space["learning_rate"], params["learning_rate"] / _WIDER)
    return params if wider == params else wider | {"learning_rate": rate}


def _share_of_longer_runs(trials: Sequence[FrozenTrial]) -> float:
    """Of the time that finished trials took."""
    spent = [(record.origin.source, record.effort.seconds) for record in map(Record.of, trials) if record.effort]
    return sum(seconds for source, seconds in spent if source is Source.LONGER) / (sum(s for _, s in spent) or 1)


Sources = tuple[Callable[[Situation], Iterator[Wish]], ...]

SOURCES: Sources = (queued, learned, recipes, longer, near_a_member, anywhere)
OF_A_GRID: Sources = (queued, cells)
