"""What was last asked of each study, and how that went. Standing workers take their work from these rows."""

import contextlib
import getpass
import os
import uuid
from typing import Any, Literal, NamedTuple

import sqlalchemy as sql

from automl.spec.settings import Budget
from automl.store import schema
from automl.store.study import StoredStudy

_queue = schema.queue

# Standing workers train a study that is "submitted". One that is "started" belongs to an `optimize`, alive or not.
Stage = Literal["submitted", "started", "stopped", "done", "failed"]


class Entry(NamedTuple):
    study: str
    ticket: str  # new whenever the study is asked for again, so that work on the old terms cannot end the new
    owner: str
    stage: Stage
    trials: int | None
    timeout: float | None
    earlier_trials: int  # how many the study had when it was asked for
    workers: int | None = None  # the most that may train it at once
    cause: str | None = None  # of a failure
    owes_model: bool = False  # its training has ended, and a standing worker has yet to store the final model
    seconds: float = 0.0  # during which any worker was training it
    touched: float = 0.0  # when it was last asked for, trained or stopped, on the database's clock

    @property
    def budget(self) -> Budget:
        return Budget(trials=self.trials, timeout=self.timeout)


def exists(connection: sql.Connection) -> bool:
    """A database of version 1 has no queue, and reading does not upgrade it."""
    return sql.inspect(connection).has_table(_queue.name)


def entry_in(connection: sql.Connection, key: str) -> Entry | None:
    row = connection.execute(_queue.select().where(_queue.c.study == key)).first() if exists(connection) else None
    return Entry(**row._asdict()) if row else None


def entry_of(study: StoredStudy) -> Entry | None:
    return study.read(lambda connection: entry_in(connection, study.key))


def open_entries(connection: sql.Connection) -> list[Entry]:
    """Those that need a standing worker."""
    query = _queue.select().where(sql.or_(_queue.c.stage == "submitted", _queue.c.owes_model))
    return [Entry(**row._asdict()) for row in connection.execute(query)] if exists(connection) else []


def submit(study: StoredStudy, budget: Budget, workers: int | None, is_new_budget: bool) -> None:
    """Without a new budget, a study goes on with the time that it had left. One that has ended gets all of it."""
    new = _new_entry(study, "submitted", budget)

    def change(connection: sql.Connection) -> None:
        old = entry_in(connection, study.key) or new
        entry = new._replace(workers=workers or old.workers, touched=study.database.now(connection))
        if not is_new_budget and old.stage != "done":
            used = 0.0 if old.stage == "failed" else old.seconds
            entry = entry._replace(trials=old.trials, timeout=old.timeout, seconds=used)
        put(connection, entry)

    study.write(change)


def start(study: StoredStudy, budget: Budget) -> None:
    """For `optimize`. A study that standing workers are to train stays theirs, and the command only joins them."""
    new = _new_entry(study, "started", budget)

    def change(connection: sql.Connection) -> None:
        old = entry_in(connection, study.key) or new
        if old.stage != "submitted":
            put(connection, new._replace(owner=old.owner, workers=old.workers, touched=study.database.now(connection)))

    study.write(change)


def end_command(study: StoredStudy, cause: str | None) -> None:
    """An `optimize` has come to its end, or failed with this cause."""
    its_own = _queue.c.stage.in_(["started", "done", "failed"])
    _update(study, its_own, stage="failed" if cause else "done", cause=cause)


def end_training(study: StoredStudy, ticket: str, cause: str | None = None) -> None:
    """Trials that completed before a failure still deserve their final model."""
    is_open = sql.and_(_queue.c.ticket == ticket, _queue.c.stage == "submitted")
    _update(study, is_open, stage="failed" if cause else "done", cause=cause, owes_model=True)


def end_finishing(study: StoredStudy, ticket: str, cause: str | None = None) -> None:
    """An earlier cause stands, since it is likely what led to this one."""
    failure = {"stage": "failed", "cause": sql.func.coalesce(_queue.c.cause, cause)} if cause else {}
    _update(study, sql.and_(_queue.c.ticket == ticket, _queue.c.owes_model), owes_model=False, **failure)


def count_time(study: StoredStudy, connection: sql.Connection, was_trained: bool) -> None:
    """Add the time since the last count. Workers count at each heartbeat, so a longer gap was an outage or a sleep."""
    now, longest = study.database.now(connection), 2 * study.database.timing.heartbeat
    gap = sql.case((_queue.c.touched < now - longest, longest), else_=now - _queue.c.touched) if was_trained else 0
    own = sql.and_(_queue.c.study == study.key, _queue.c.touched < now)  # else another worker has counted further
    connection.execute(_queue.update().where(own).values(seconds=_queue.c.seconds + gap, touched=now))


def put(connection: sql.Connection, entry: Entry) -> None:
    remove(connection, entry.study)
    connection.execute(_queue.insert(), entry._asdict())


def remove(connection: sql.Connection, key: str) -> None:
    connection.execute(_queue.delete().where(_queue.c.study == key))


def _update(study: StoredStudy, condition: Any, **values: Any) -> None:
    statement = _queue.update().where(_queue.c.study == study.key, condition).values(**values)
    study.write(lambda connection: connection.execute(statement))


def _new_entry(study: StoredStudy, stage: Stage, budget: Budget) -> Entry:
    return Entry(study.key, str(uuid.uuid4()), _login(), stage, budget.trials, budget.timeout, len(study.trials()))


def _login() -> str:
    with contextlib.suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return str(os.getuid())
