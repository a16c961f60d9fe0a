"""Turn the first wish that can be granted into the next trial: sample the rest, and fit it to the size and the time."""

import secrets
from collections.abc import Sequence
from dataclasses import replace

import optuna
from optuna.trial import FrozenTrial, TrialState

from automl.errors import InputError
from automl.networks import cost
from automl.search import mirror, space
from automl.search.job import Job
from automl.search.leaders import leaders_of
from automl.search.planning import neighbours, sources
from automl.search.planning.pace import Pace
from automl.search.planning.sources import Situation, Wish
from automl.spec.definition import Definition
from automl.spec.recipe import Params
from automl.spec.result import Blend
from automl.store.records import SAMPLED, Record, Source, origin_of
from automl.store.work.leases import Proposal

_AS_GIVEN = (Source.CELL, Source.QUEUED, Source.ENQUEUED, Source.LONGER)  # refused if too large, never narrowed
_CROWDED = 3  # refusals of a proposal that another worker made first. Four accepted ones make up for one


class Planner:
    def __init__(self, definition: Definition, job: Job) -> None:
        self.definition, self.job, self.pace = definition, job, Pace(definition, job)
        is_grid = definition.settings.sampler == "grid"
        self._sources = sources.OF_A_GRID if is_grid else sources.SOURCES
        self._cells = space.grid_cells(definition) if is_grid else []
        self._own = mirror.OwnSampler(job.own.sampler, {}) if job.own.sampler else None
        self._refusals = 0.0

    def heard(self, was_taken: bool) -> None:
        """Workers that know the same trials propose the same one. In a crowd, each turns to a seed of its own."""
        self._refusals = self._refusals + 1 if was_taken else max(0, self._refusals - 0.25)
        if was_taken and self._refusals >= _CROWDED:
            settings = self.definition.settings.replace(seed=secrets.randbits(31))
            self.definition = self.definition.replace(settings=settings)

    def propose(self, trials: Sequence[FrozenTrial], blend: Blend | None = None) -> Proposal | None:
        """A trial that the study has not had, or None when there is none that fits the time left."""
        # A failure of an earlier command does not count as a visit: its cause may be gone.
        counted = [t for t in trials if t.state != TrialState.FAIL or t.number >= self.job.earlier_trials]
        visited = {origin_of(trial) for trial in counted} - {SAMPLED}
        known = {frozenset(trial.params.items()) for trial in counted}
        leaders = leaders_of(trials, self.definition, blend)
        members = [leader for leader in leaders if leader.weight]
        now = Situation(
            self.definition, self.job, self.pace, trials, members, self._cells, visited, self._spread(counted)
        )
        valued = trials if self._own else mirror.valued_by_place(trials, leaders, self.definition.metric)
        for source in self._sources:
            for wish in source(now):
                if wish.origin == SAMPLED and self.job.seconds_left() < 1:
                    return None
                proposal = None if wish.origin in visited else self.grant(wish, valued)
                if proposal and frozenset(proposal.params.items()) not in known:
                    return proposal
        return None

    def grant(self, wish: Wish, trials: Sequence[FrozenTrial]) -> Proposal | None:
        """None when the network is too large or too slow, or the user's `build` declines."""
        proposal = self._completed(wish, trials)
        if proposal is None or wish.length is None:
            return proposal
        epochs = self.pace.epochs(proposal.params, wish.length)
        return replace(proposal, params=proposal.params | {"epochs": epochs}) if epochs else None

    def _spread(self, trials: Sequence[FrozenTrial]) -> int:
        """It doubles with each refusal in a crowd, and reaches no entry that the budget would not."""
        if self._refusals < _CROWDED:
            return 1
        spread = int(2 ** min(self._refusals, 12))
        return min(spread, max(1, self.job.trials - len(trials))) if self.job.trials else spread

    def _completed(self, wish: Wish, trials: Sequence[FrozenTrial]) -> Proposal | None:
        definition, code = self.definition, self.job.code
        made, size = None, 0
        if code and definition.custom_build:
            # Our values stay out of it, unless it chose them before: its `batch_size` may have other choices than ours.
            is_rerun = wish.origin.source is Source.LONGER
            own = {name: value for name, value in wish.fixed.items() if is_rerun or name not in definition.space}
            made = mirror.sampling_trial(definition, trials, wish.attempt, own, None, self._own)
            try:
                size = code.model(made, self.job.data.shape).count_params()
            except optuna.TrialPruned:
                return None
            except InputError:
                pass  # the trial builds it again, and fails with this message on record
        trial = self._sampled(trials, wish.attempt, wish.fixed, made)
        if wish.near:  # once more, since another depth has other layers
            ours = {name: value for name, value in trial.params.items() if made is None or name not in made.params}
            moved = neighbours.within_reach(ours, wish.near, definition.space)
            trial = self._sampled(trials, wish.attempt, wish.near | moved, made)
        params = trial.params
        if made is None:
            params = params if wish.origin.source in _AS_GIVEN else self._within_size(params)
            size = self._size(params)
        if size > definition.max_parameters:
            return None
        marks = trial.storage.get_trial_system_attrs(trial._trial_id) if self._own else {}
        marks = {key: mark for key, mark in marks.items() if key != "fixed_params"}
        return Proposal(params, trial.distributions, Record(wish.origin, definition.architecture(params), size), marks)

    def _sampled(
        self, trials: Sequence[FrozenTrial], attempt: int, fixed: Params, made: optuna.Trial | None
    ) -> optuna.Trial:
        trial = mirror.sampling_trial(self.definition, trials, attempt, fixed, made, self._own)
        space.suggest(trial, self.definition)
        return trial

    def _within_size(self, params: Params) -> Params:
        """Narrowed until it keeps to `--max-parameters`, or can get no narrower."""
        while self._largest_size(params) > self.definition.max_parameters:
            narrower = space.widened(self.definition, params, 0.8)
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
