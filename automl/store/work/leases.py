"""Claim a trial, write to it while holding it, and finish or release it.

An interrupted trial goes back to WAITING and keeps its number, so it is counted once and the
dashboard shows one row for it.
"""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import sqlalchemy as sql
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from automl.store import artifacts, schema
from automl.store import optuna_tables as tables
from automl.store.records import Record
from automl.store.study import StoredStudy
from automl.store.work.presence import Presence, live_workers

# In a row, before a piece of work is given up. Nothing tells a preempted worker from one that its work has killed.
MAX_DEATHS = 12

_leases = schema.leases

# "spent": the budget is used up. "busy": its rest is running elsewhere. "open": a new trial may start.
Vacancy = Literal["spent", "busy", "open"]


class LeaseLost(Exception):
    """This worker was taken for dead, and its trial was handed on."""


@dataclass(frozen=True)
class Proposal:
    params: dict[str, Any]
    distributions: dict[str, BaseDistribution]
    record: Record
    marks: dict[str, Any] = field(default_factory=dict)  # that a sampler has left on the trial


class _Room(NamedTuple):
    trials: int
    waiting: int
    refusal: Vacancy | None = None


class Model(NamedTuple):
    loss: float
    parameters: int
    content: bytes
    validation: bytes


@dataclass(frozen=True)
class Lease:
    """The right to write to one running trial. Each method raises LeaseLost once that right has gone."""

    study: StoredStudy
    trial: FrozenTrial  # as it was when claimed
    token: str

    def set_params(self, proposal: Proposal) -> None:
        """For a trial that was queued through Optuna, which has none yet."""

        def change(connection: sql.Connection) -> None:
            connection.execute(tables.params.delete().where(tables.params.c.trial_id == self.trial._trial_id))
            _describe(connection, self.trial._trial_id, proposal)

        self._write(change)

    def report(self, step: int, value: float, system_attrs: Mapping[str, Any]) -> None:
        def change(connection: sql.Connection) -> None:
            tables.set_report(connection, self.trial._trial_id, step, value)
            tables.set_attrs(connection, tables.system_attrs, self.trial._trial_id, system_attrs)

        self._write(change)

    def checkpoint(self) -> bytes | None:
        return self.study.artifact("checkpoint", self.trial.number)

    def save_checkpoint(self, content: bytes) -> None:
        def change(connection: sql.Connection) -> None:
            artifacts.replace(connection, self.study.key, "checkpoint", content, self.trial.number)
            connection.execute(_leases.update().where(_of(self.study, self.trial.number)).values(deaths=0))

        self._write(change)

    def release(self) -> None:
        self._write(lambda connection: _release(self.study, connection, self.trial.number, 0))

    def finish(self, state: TrialState, value: float | None, record: Record, model: Model | None = None) -> None:
        """The state, the value and the model arrive together or not at all."""

        def change(connection: sql.Connection) -> None:
            _finish(self.study, connection, self.trial.number, state, value, record)
            if model:
                kept = artifacts.Kept(self.trial.number, model.loss, model.parameters, len(model.content))
                artifacts.write_model(
                    connection, self.study.key, self.trial._trial_id, kept, model.content, model.validation
                )

        self._write(change)

    def _write(self, change: Callable[[sql.Connection], None]) -> None:
        """Under the lock of this lease alone, so that no other worker waits for a report or an upload."""

        def if_held(connection: sql.Connection) -> None:
            lease = _locked(self.study, connection, self.trial.number)
            if lease is None or lease.token != self.token:
                raise LeaseLost
            change(connection)

        self.study.write(if_held, lock=self.token)


def claim(presence: Presence, budget: int | None, proposal: Proposal | None = None, seen: int = 0) -> Lease | Vacancy:
    """Take a waiting trial, else start `proposal`, if the budget has room.

    The proposal was made outside the lock, knowing the first `seen` trials. It is turned down, with
    "open", when a later trial already is that proposal. Without one, the trials of dead workers are freed first.
    """
    study, token = presence.study, str(uuid.uuid4())
    trials = tables.trials.c

    def look(connection: sql.Connection) -> Vacancy | None:
        """None when there is a trial to free or to take, which alone needs the lock."""
        if _abandoned(study, connection, live_workers(study, connection)):
            return None
        room = _room(study, connection, budget)
        return room.refusal or (None if room.waiting else "open")

    def change(connection: sql.Connection) -> Lease | Vacancy:
        number = connection.scalar(sql.select(_leases.c.number).where(_leases.c.token == token))
        if number is None:  # else an earlier attempt was committed and its answer lost
            presence.beat(connection)
            if proposal is None:
                reap(study, connection, presence)
            room = _room(study, connection, budget)
            if room.refusal:
                return room.refusal
            if room.waiting:
                number = _resume_first(study, connection)
            elif proposal is None or _is_taken(study, connection, proposal, seen):
                return "open"
            else:
                number = room.trials
                _describe(connection, tables.create_trial(connection, study.study_id, number), proposal)
            holder = {"worker": presence.worker, "token": token}
            if not connection.execute(_leases.update().where(_of(study, number)).values(**holder)).rowcount:
                connection.execute(_leases.insert().values(study=study.key, number=number, deaths=0, **holder))
        return Lease(study, tables.read_trials(connection, study.study_id, trials.number == number)[0], token)

    if proposal is None and (vacancy := study.read(look)):
        return vacancy
    return study.write(change)


def reap(study: StoredStudy, connection: sql.Connection, presence: Presence | None = None) -> None:
    """Put the trials of dead workers back to wait, and give up one that keeps killing them."""
    live = live_workers(study, connection, trust_silence=bool(presence and presence.is_steady))
    for seen in _abandoned(study, connection, live):
        lease = _locked(study, connection, seen.number)
        if lease is None or lease.token != seen.token:
            continue  # the silent worker has just let go of it
        if _state(study, connection, lease.number).is_finished():  # by Optuna's `tell`
            _forget(study, connection, lease.number)
        elif lease.worker is None:
            _release(study, connection, lease.number, 0)
        elif lease.deaths + 1 < MAX_DEATHS:
            _release(study, connection, lease.number, 1)
        else:
            cause = f"Its worker died {MAX_DEATHS} times without a new checkpoint, most likely for lack of memory."
            _finish(study, connection, lease.number, TrialState.FAIL, None, Record(error=cause))
    workers = schema.workers
    connection.execute(workers.delete().where(workers.c.study == study.key, workers.c.worker.not_in(live)))


def count_held(study: StoredStudy) -> int:
    """The trials that our workers are running. One that a user took with `ask` is theirs, and nobody waits for it."""
    return study.read(lambda connection: _count_held(study, connection))


def lost_their_worker(study: StoredStudy) -> set[int]:
    """The unfinished trials whose worker has died since their last checkpoint."""
    query = sql.select(_leases.c.number).where(_leases.c.study == study.key, _leases.c.deaths > 0)
    return study.read(lambda connection: set(connection.scalars(query)))


def fail_waiting(study: StoredStudy, number: int, cause: str) -> None:
    def change(connection: sql.Connection) -> None:
        if _state(study, connection, number) == TrialState.WAITING:
            _finish(study, connection, number, TrialState.FAIL, None, Record(error=cause))

    study.write(change)


def _count_held(study: StoredStudy, connection: sql.Connection) -> int:
    held = sql.select(sql.func.count()).where(_leases.c.study == study.key, _leases.c.worker.is_not(None))
    return connection.execute(held).scalar_one()


def _room(study: StoredStudy, connection: sql.Connection, budget: int | None) -> _Room:
    held = _count_held(study, connection)  # first, so that a trial which finishes meanwhile is never missed
    states = tables.count_states(connection, study.study_id)
    room = _Room(states.total(), states[TrialState.WAITING])
    done = states[TrialState.COMPLETE] + states[TrialState.PRUNED]
    if budget is None or done + held < budget:
        return room
    return room._replace(refusal="spent" if done >= budget else "busy")


def _abandoned(study: StoredStudy, connection: sql.Connection, live: set[str]) -> list[Any]:
    """The leases that no live worker holds, but for those of waiting trials.

    One has no worker at all when Optuna's `ask` has handed out an interrupted trial of ours.
    """
    trials = tables.trials.c
    waiting = sql.select(trials.number).where(trials.study_id == study.study_id, trials.state == TrialState.WAITING)
    leases = connection.execute(_leases.select().where(_leases.c.study == study.key, _leases.c.number.not_in(waiting)))
    return [lease for lease in leases if lease.worker not in live]


def _locked(study: StoredStudy, connection: sql.Connection, number: int) -> Any:
    """The lease's row or None, which nobody else can change to the end of the transaction."""
    return connection.execute(_leases.select().where(_of(study, number)).with_for_update()).first()


def _resume_first(study: StoredStudy, connection: sql.Connection) -> int:
    trials = tables.trials.c
    query = sql.select(sql.func.min(trials.number)).where(
        trials.study_id == study.study_id, trials.state == TrialState.WAITING
    )
    number = connection.execute(query).scalar_one()
    tables.set_state(connection, tables.trial_id_of(connection, study.study_id, number), TrialState.RUNNING)
    return number


def _state(study: StoredStudy, connection: sql.Connection, number: int) -> TrialState:
    trials = tables.trials.c
    query = sql.select(trials.state).where(trials.study_id == study.study_id, trials.number == number)
    return connection.execute(query).scalar_one()


def _is_taken(study: StoredStudy, connection: sql.Connection, proposal: Proposal, seen: int) -> bool:
    later, origin = tables.trials.c.number >= seen, proposal.record.system_attrs()
    if origin and tables.any_has_attrs(connection, study.study_id, later, origin):
        return True
    return tables.any_has_params(connection, study.study_id, later, proposal.params, proposal.distributions)


def _describe(connection: sql.Connection, trial_id: int, proposal: Proposal) -> None:
    tables.set_params(connection, trial_id, proposal.params, proposal.distributions)
    tables.set_attrs(connection, tables.user_attrs, trial_id, proposal.record.user_attrs())
    tables.set_attrs(connection, tables.system_attrs, trial_id, proposal.marks | proposal.record.system_attrs())


def _release(study: StoredStudy, connection: sql.Connection, number: int, deaths: int) -> None:
    tables.set_state(connection, tables.trial_id_of(connection, study.study_id, number), TrialState.WAITING)
    free = {"worker": None, "token": None, "deaths": _leases.c.deaths + deaths}
    connection.execute(_leases.update().where(_of(study, number)).values(**free))


def _finish(
    study: StoredStudy,
    connection: sql.Connection,
    number: int,
    state: TrialState,
    value: float | None,
    record: Record,
) -> None:
    trial_id = tables.trial_id_of(connection, study.study_id, number)
    tables.set_attrs(connection, tables.user_attrs, trial_id, record.user_attrs())
    tables.set_state(connection, trial_id, state, value)
    _forget(study, connection, number)


def _forget(study: StoredStudy, connection: sql.Connection, number: int) -> None:
    artifacts.remove(connection, artifacts.of(study.key, "checkpoint", number))
    connection.execute(_leases.delete().where(_of(study, number)))


def _of(study: StoredStudy, number: int) -> Any:
    return sql.and_(_leases.c.study == study.key, _leases.c.number == number)
