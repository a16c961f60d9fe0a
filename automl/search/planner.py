"""Choose the next trial: queued networks, grid cells, recipes, longer runs of the leaders, then samples."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from automl.errors import InputError
from automl.networks import cost
from automl.search import defaults, mirror, space
from automl.search.job import Job
from automl.spec.definition import Definition
from automl.spec.recipe import Params
from automl.spec.space import family, nearest
from automl.store.leases import ORIGIN, Proposal

_RECIPE_SHARE = 0.25  # of the command's time, at most, for one recipe
_SAMPLE_SHARE = 0.12  # and for one sampled trial
_SAMPLE_SECONDS = 60  # when there is no timeout, unless the second recipe takes longer
_LONGER_FROM = 0.5  # of the time gone, after which the leaders train again for longer
_LONGER_AT_MOST = 10  # times the leader's epochs
_MARGIN = 0.92  # of the time left, because timings vary
_FREE_EVERY = 5  # trials, at which TPE chooses every parameter
_ANCHORED_SHARE, _ANCHORED_ATTEMPTS = 0.7, 30
_TPE_ATTEMPTS, _RANDOM_ATTEMPTS = 6, 150


class Planner:
    def __init__(self, definition: Definition, job: Job) -> None:
        self.definition, self.job = definition, job
        self._recipes = defaults.recipes(definition.data, definition.model)[: 1 if definition.custom_build else None]
        self._cells = space.grid_cells(definition) if definition.settings.sampler == "grid" else None
        self._slowness: list[float] = []  # measured time over guessed time, for this worker's trials

    def measured(self, params: Params, epochs: int, seconds: float) -> None:
        if seconds > 0.5 or not self._slowness:
            self._slowness.append(max(seconds - 0.3, seconds / 2) / max(1, epochs) / self._guess(params))

    def propose(self, trials: Sequence[FrozenTrial]) -> Proposal | None:
        """A trial that the study has not had, or None when there is none that fits the time left."""
        # A failure of an earlier command does not count as a visit: its cause may be gone.
        counted = [t for t in trials if t.state != TrialState.FAIL or t.number >= self.job.earlier_trials]
        origins = {trial.system_attrs.get(ORIGIN) for trial in counted}
        known = {frozenset(trial.params.items()) for trial in counted}
        for proposal in self._candidates(trials, origins):
            if proposal and frozenset(proposal.params.items()) not in known:
                return proposal
        return None

    def complete(
        self, trials: Sequence[FrozenTrial], fixed: Params, origin: str = "", attempt: int = 0
    ) -> Proposal | None:
        """Sample what `fixed` leaves open. None when the network is too large, or the user's `build` declines."""
        definition, code, shape = self.definition, self.job.code, self.job.data.shape
        at_random = definition.settings.sampler != "tpe" or attempt >= _TPE_ATTEMPTS
        made, size, limit = None, None, definition.settings.max_parameters or math.inf
        if code and definition.custom_build:
            # Our values stay out of it: the user's `batch_size` may have other choices than ours.
            own = {name: value for name, value in fixed.items() if name not in definition.space}
            made = mirror.sampling_trial(definition, trials, attempt, own, at_random)
            try:
                size = code.model(made, shape).count_params()
            except optuna.TrialPruned:
                return None
            except InputError:
                size = 0  # the trial builds it again, and fails with this message on record
        trial = mirror.sampling_trial(definition, trials, attempt, fixed, at_random, made)
        space.suggest(trial, definition)
        params = trial.params
        if size is None:
            params = params if origin.startswith(("cell", "queued")) else self._within_size(params)
            size = self._size(params)
        if size > limit:
            return None
        attrs = {"architecture": definition.recipe(params).architecture(), "parameters": size}
        return Proposal(params, trial.distributions, origin, attrs)

    def _candidates(self, trials: Sequence[FrozenTrial], origins: set[str | None]) -> Iterator[Proposal | None]:
        def unvisited(kind: str, points: Sequence[Params]) -> Iterator[Proposal]:
            for number, point in enumerate(points, 1):
                if (origin := f"{kind} {number}") not in origins:
                    yield from filter(None, [self.complete(trials, space.fitted(self.definition, point), origin)])

        yield from unvisited("queued", [_over(self._recipes[0], entry) for entry in self.definition.settings.queue])
        if self._cells is not None:
            yield from unvisited("cell", self._cells)
            return
        leaders = mirror.ranked(trials, self.definition.metric)
        if self.job.seconds and self.job.seconds_left() < (1 - _LONGER_FROM) * self.job.seconds:
            yield from self._longer(leaders, origins)
        for proposal in unvisited("recipe", self._recipes):
            # Until a trial has completed, a short one or an interrupted one is better than none.
            yield self._in_time(proposal, _RECIPE_SHARE, 0.2) or (None if leaders else self._shortest(proposal))
        spare = []
        for attempt in range(_TPE_ATTEMPTS + _RANDOM_ATTEMPTS):
            if self.job.seconds_left() < 1:
                return
            if sampled := self.complete(trials, self._anchors(leaders, len(trials), attempt), attempt=attempt):
                yield self._in_time(sampled, _SAMPLE_SHARE, 0.25)
                spare.append(sampled)
        for proposal in sorted(spare, key=lambda proposal: self._guess(proposal.params)):
            yield self._in_time(proposal, 1, 0) if self.job.seconds else self._shortest(proposal)

    def _anchors(self, leaders: Sequence[FrozenTrial], count: int, attempt: int) -> Params:
        """Values of a leading trial to keep, so that TPE chooses only the rest.

        With twenty parameters and a few dozen trials, TPE on all of them at once is hardly better than chance.
        """
        random, usual = np.random.default_rng([self.definition.settings.seed, count, attempt]), _not_longer(leaders)
        if (
            self.definition.settings.sampler != "tpe"
            or not usual
            or count % _FREE_EVERY == 0
            or attempt >= _ANCHORED_ATTEMPTS
        ):
            return {}
        leader = usual[min(len(usual), random.geometric(0.5)) - 1]
        return {name: value for name, value in leader.params.items() if random.random() < _ANCHORED_SHARE}

    def _longer(self, leaders: Sequence[FrozenTrial], origins: set[str | None]) -> Iterator[Proposal]:
        """The best trials again, with as many epochs as the time allows, if they were still improving."""
        for leader in _not_longer(leaders)[:3]:
            attrs, epochs, origin = leader.user_attrs, leader.params["epochs"], f"longer {leader.number}"
            if origin in origins or attrs["best_epoch"] < 0.75 * epochs:
                continue
            affordable = int(_MARGIN * self.job.seconds_left() * attrs["epochs_trained"] / attrs["seconds"])
            longer = nearest(self.definition.space["epochs"], min(affordable, _LONGER_AT_MOST * epochs))
            if 1.4 * epochs <= longer <= affordable:
                described = {name: attrs[name] for name in ("architecture", "parameters")}
                yield Proposal(leader.params | {"epochs": longer}, leader.distributions, origin, described)

    def _in_time(self, proposal: Proposal, share: float, least: float) -> Proposal | None:
        """The proposal with no more epochs than its share of the time allows, if that leaves `least` of them."""
        if self.job.seconds:
            seconds = min(max(share * self.job.seconds, 2), _MARGIN * self.job.seconds_left()) - 0.5
            seconds /= statistics.median(self._slowness[-7:] or [1.5])
        elif proposal.origin:
            return proposal
        else:  # by the guess alone, so that a seed gives the same trials on any machine
            usual = space.fitted(self.definition, self._recipes[:2][-1])
            seconds = max(_SAMPLE_SECONDS, 2 * usual["epochs"] * self._guess(usual))
        wanted, affordable = proposal.params["epochs"], int(seconds / self._guess(proposal.params))
        epochs = nearest(self.definition.space["epochs"], min(wanted, affordable))
        return (
            replace(proposal, params=proposal.params | {"epochs": epochs})
            if least * wanted <= epochs <= affordable
            else None
        )

    def _shortest(self, proposal: Proposal) -> Proposal:
        epochs = nearest(self.definition.space["epochs"], 1)
        return self._in_time(proposal, _RECIPE_SHARE, 0) or replace(
            proposal, params=proposal.params | {"epochs": epochs}
        )

    def _within_size(self, params: Params) -> Params:
        """Narrowed until it keeps to `--max-parameters`, or can get no narrower."""
        while self._size(params) > (self.definition.settings.max_parameters or math.inf):
            if params == (params := space.narrowed(self.definition, params)):
                break
        return params

    def _size(self, params: Params) -> int:
        return cost.cost(self.definition.recipe(params), self.job.data.shape).parameters

    def _guess(self, params: Params) -> float:
        return cost.epoch_seconds(self.definition.recipe(params), self.job.data.shape, self.job.data.rows_per_epoch)


def _over(recipe: Params, entry: Params) -> Params:
    """The entry's `filters` replaces the recipe's `filters_1` too."""
    return {name: value for name, value in recipe.items() if family(name) not in entry} | entry


def _not_longer(trials: Sequence[FrozenTrial]) -> list[FrozenTrial]:
    return [trial for trial in trials if not trial.system_attrs.get(ORIGIN, "").startswith("longer")]
