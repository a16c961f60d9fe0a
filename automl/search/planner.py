"""Choose the next trial: queued networks, grid cells, recipes, longer runs of the leaders, then samples."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from automl.errors import InputError
from automl.networks import cost
from automl.search import defaults, mirror, neighbours, space
from automl.search.job import Job
from automl.search.pace import Pace
from automl.spec.definition import Definition
from automl.spec.recipe import Params
from automl.spec.space import family, nearest
from automl.store.leases import Proposal
from automl.store.records import SAMPLED, Origin, Record, Source, origin_of

_RECIPE_SHARE, _SAMPLE_SHARE = 0.25, 0.12  # of the command's time, at most, for one trial
_SAMPLE_SECONDS = 60  # when there is no timeout, unless the second recipe takes longer
_LEAST_EPOCHS = 0.2  # of those wanted. A trial that is cut shorter cannot compete

_AS_GIVEN = (Source.CELL, Source.QUEUED, Source.ENQUEUED)  # never narrowed

_FREE_EVERY = 5  # trials, at which TPE chooses every parameter
_TPE_ATTEMPTS, _NEAR_ATTEMPTS, _ATTEMPTS = 6, 30, 150  # each kind gives way to a cheaper or a wider one

_LONGER_FROM = 0.5  # of the time gone, after which leaders train again for longer
_LONGER_RUNS, _LONGER_AMONG = 3, 8  # so many of the best trials
_LONGER_AT_LEAST, _LONGER_AT_MOST = 1.4, 10  # times the leader's epochs
_STILL_IMPROVING = 0.75  # the best epoch came this late in the schedule


class Planner:
    def __init__(self, definition: Definition, job: Job) -> None:
        self.definition, self.job = definition, job
        self._first = defaults.first_network(definition.data, definition.model)
        self._recipes = (
            [self._first] if definition.custom_build else defaults.recipes(definition.data, definition.model)
        )
        typical = self._recipes[1] if len(self._recipes) > 1 else self._recipes[0]  # the first is kept short
        self._usual = space.fitted(definition, typical)
        self._cells = space.grid_cells(definition) if definition.settings.sampler == "grid" else None
        self.pace = Pace(definition, job)

    def propose(self, trials: Sequence[FrozenTrial]) -> Proposal | None:
        """A trial that the study has not had, or None when there is none that fits the time left."""
        # A failure of an earlier command does not count as a visit: its cause may be gone.
        counted = [t for t in trials if t.state != TrialState.FAIL or t.number >= self.job.earlier_trials]
        origins = {origin_of(trial) for trial in counted}
        known = {frozenset(trial.params.items()) for trial in counted}
        for proposal in self._candidates(trials, origins):
            if proposal and frozenset(proposal.params.items()) not in known:
                return proposal
        return None

    def complete(
        self,
        trials: Sequence[FrozenTrial],
        fixed: Params,
        origin: Origin = SAMPLED,
        attempt: int = 0,
        near: Params | None = None,
    ) -> Proposal | None:
        """Sample what `fixed` leaves open. None when the network is too large, or the user's `build` declines."""
        definition, code, shape = self.definition, self.job.code, self.job.data.shape
        at_random = definition.settings.sampler != "tpe" or attempt >= _TPE_ATTEMPTS
        made, size, limit = None, 0, definition.max_parameters
        if code and definition.custom_build:
            # Our values stay out of it: the user's `batch_size` may have other choices than ours.
            own = {name: value for name, value in fixed.items() if name not in definition.space}
            made = mirror.sampling_trial(definition, trials, attempt, own, at_random)
            try:
                size = code.model(made, shape).count_params()
            except optuna.TrialPruned:
                return None
            except InputError:
                pass  # the trial builds it again, and fails with this message on record
        trial = mirror.sampling_trial(definition, trials, attempt, fixed, at_random, made)
        space.suggest(trial, definition)
        ours = {name: value for name, value in trial.params.items() if made is None or name not in made.params}
        params = trial.params | neighbours.within_reach(ours, near or {}, definition.space)
        if made is None:
            params = params if origin.source in _AS_GIVEN else self._within_size(params)
            size = self._size(params)
        if size > limit:
            return None
        return Proposal(params, trial.distributions, Record(origin, definition.architecture(params), size))

    def _candidates(self, trials: Sequence[FrozenTrial], origins: set[Origin]) -> Iterator[Proposal | None]:
        def unvisited(source: Source, points: Sequence[Params]) -> Iterator[Proposal]:
            for number, point in enumerate(points, 1):
                origin = Origin(source, number)
                if origin not in origins:
                    yield from filter(None, [self.complete(trials, space.fitted(self.definition, point), origin)])

        queue = [_over(self._first, entry) for entry in self.definition.settings.queue]
        yield from unvisited(Source.QUEUED, queue)
        if self._cells is not None:
            yield from unvisited(Source.CELL, self._cells)
            return
        leaders = mirror.ranked(trials, self.definition.metric)
        if self.job.seconds and self.job.seconds_left() < (1 - _LONGER_FROM) * self.job.seconds:
            yield from self._longer(_not_longer(leaders), origins)
        for proposal in unvisited(Source.RECIPE, self._recipes):
            if timely := self._in_time(proposal, _RECIPE_SHARE, _LEAST_EPOCHS):
                yield timely
            elif not leaders:  # until a trial has completed, a short one or an interrupted one is better than none
                yield self._shortest(proposal)
        yield from self._sampled(trials, _not_longer(leaders))

    def _sampled(self, trials: Sequence[FrozenTrial], leaders: Sequence[FrozenTrial]) -> Iterator[Proposal | None]:
        job, samples = self.job, []
        ending = bool(leaders and job.seconds and job.seconds_left() < _SAMPLE_SHARE * job.seconds)
        for attempt in range(_NEAR_ATTEMPTS if ending else _ATTEMPTS):
            if job.seconds_left() < 1:
                return
            kept, near = self._anchors(leaders, len(trials), attempt)
            if sample := self.complete(trials, kept, attempt=attempt, near=near):
                yield self._in_time(sample, _SAMPLE_SHARE, _LEAST_EPOCHS)
                samples.append(sample)
        if not ending:  # in a space of slow networks, the quickest sample gets more than its share
            for sample in sorted(samples, key=lambda sample: self.pace.guess(sample.params)):
                yield self._in_time(sample, 1, 0) if job.seconds else self._shortest(sample)

    def _anchors(self, leaders: Sequence[FrozenTrial], count: int, attempt: int) -> tuple[Params, Params]:
        settings, epochs = self.definition.settings, self._usual["epochs"]
        if settings.sampler != "tpe" or not leaders or attempt >= _NEAR_ATTEMPTS:
            return {}, {}
        random = np.random.default_rng([settings.seed, count, attempt])
        leader = neighbours.choose_leader(leaders, random)
        if self.job.seconds:
            epochs = min(epochs, self.pace.epochs_within(leader, _SAMPLE_SHARE * self.job.seconds))
        # A leader that a short timeout cut down must not hold back the trials of a longer one.
        epochs = nearest(self.definition.space["epochs"], max(leader["epochs"], epochs))
        return neighbours.anchors(leader | {"epochs": epochs}, count % _FREE_EVERY == 0, random)

    def _longer(self, leaders: Sequence[FrozenTrial], origins: set[Origin]) -> Iterator[Proposal]:
        """The best trials again, with as many epochs as the time allows, if they were still improving."""
        improving = []
        for trial in leaders[:_LONGER_AMONG]:
            effort = Record.of(trial).effort
            if effort and effort.best_epoch >= _STILL_IMPROVING * trial.params["epochs"]:
                improving.append((trial, effort))
        for leader, effort in improving[:_LONGER_RUNS]:
            epochs, origin, own = leader.params["epochs"], Origin(Source.LONGER, leader.number), Record.of(leader)
            affordable = int(self.pace.usable_seconds() * effort.epochs_trained / effort.seconds)
            longer = nearest(self.definition.space["epochs"], min(affordable, _LONGER_AT_MOST * epochs))
            if origin not in origins and _LONGER_AT_LEAST * epochs <= longer <= affordable:
                record = Record(origin, own.architecture, own.parameters)
                yield Proposal(leader.params | {"epochs": longer}, leader.distributions, record)

    def _in_time(self, proposal: Proposal, share: float, least: float) -> Proposal | None:
        """The proposal with no more epochs than its share of the time allows, if that leaves `least` of them."""
        wanted = proposal.params["epochs"]
        if self.job.seconds:
            affordable = self.pace.epochs_within(proposal.params, max(share * self.job.seconds, 2))
        elif proposal.record.origin != SAMPLED:
            return proposal
        else:  # by the guess alone, so that a seed gives the same trials on any machine
            seconds = max(_SAMPLE_SECONDS, 2 * self._usual["epochs"] * self.pace.guess(self._usual))
            affordable = int(seconds / self.pace.guess(proposal.params))
        epochs = nearest(self.definition.space["epochs"], min(wanted, affordable))
        return _with_epochs(proposal, epochs) if least * wanted <= epochs <= affordable else None

    def _shortest(self, proposal: Proposal) -> Proposal:
        epochs = nearest(self.definition.space["epochs"], 1)
        return self._in_time(proposal, _RECIPE_SHARE, 0) or _with_epochs(proposal, epochs)

    def _within_size(self, params: Params) -> Params:
        """Narrowed until it keeps to `--max-parameters`, or can get no narrower."""
        while self._largest_size(params) > self.definition.max_parameters:
            narrower = space.narrowed(self.definition, params)
            if narrower == params:
                break
            params = narrower
        return params

    def _size(self, params: Params) -> int:
        return cost.cost(self.definition.recipe(params), self.job.data.shape).parameters

    def _largest_size(self, params: Params) -> int:
        """Now, or once it is trained again on all rows."""
        shape = self.job.refit_shape or self.job.data.shape
        return max(self._size(params), cost.cost(self.definition.recipe(params), shape).parameters)


def _with_epochs(proposal: Proposal, epochs: int) -> Proposal:
    return replace(proposal, params=proposal.params | {"epochs": epochs})


def _over(recipe: Params, entry: Params) -> Params:
    """The entry's `filters` replaces the recipe's `filters_1` too."""
    return {name: value for name, value in recipe.items() if family(name) not in entry} | entry


def _not_longer(trials: Sequence[FrozenTrial]) -> list[FrozenTrial]:
    return [trial for trial in trials if origin_of(trial).source is not Source.LONGER]
