"""How a study stands, from its entry in the queue and from who is alive. Also stopping one."""

from collections import Counter
from typing import Any, Literal, NamedTuple

import sqlalchemy as sql

from automl.spec.definition import LastRun
from automl.spec.settings import Budget
from automl.store import artifacts, schema
from automl.store.database import Database
from automl.store.study import StoredStudy
from automl.store.work import queue
from automl.store.work.presence import Role, live_roles

State = Literal["queued", "running", "stopped", "done", "failed"]


class Status(NamedTuple):
    state: State
    owner: str | None = None
    cause: str | None = None  # of a failure
    workers: int = 0
    seconds: float | None = None  # of training, under the present budget
    budget: Budget = Budget()
    owes_model: bool = False

    @property
    def has_ended(self) -> bool:
        return self.state not in ("queued", "running")

    def as_json(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("state", "owner", "cause", "workers")}
        return fields | {"budget": self.budget.model_dump() | {"seconds_used": self.seconds}}


class Waiting(NamedTuple):
    """A study that needs standing workers, and who is at it."""

    entry: queue.Entry
    roles: Counter[Role]
    drafts: int = 0  # the members of its final model that are ready


def status_of(study: StoredStudy) -> Status:
    return study.read(lambda connection: status_in(study.database, connection, study.key))


def status_in(database: Database, connection: sql.Connection, key: str) -> Status:
    entry = queue.entry_in(connection, key)
    if entry is None:  # no command of this release has trained it
        studies = schema.studies.c
        query = sql.select(studies.result.is_not(None), studies.last_run).where(studies.study == key)
        has_result, last_run = connection.execute(query).one()
        return Status("done" if has_result else "stopped", budget=LastRun.model_validate_json(last_run).budget)
    roles = live_roles(database, connection, [key])[key]
    is_changing_hands = entry.owes_model and database.now(connection) - entry.touched < 2 * database.timing.heartbeat
    state: State = "running" if roles or is_changing_hands else _unattended(entry)
    workers = roles["trains"] + roles["finishes"]
    return Status(state, entry.owner, entry.cause, workers, round(entry.seconds, 1), entry.budget, entry.owes_model)


def waiting(database: Database) -> list[Waiting]:
    def read(connection: sql.Connection) -> list[Waiting]:
        entries = queue.open_entries(connection)
        roles = live_roles(database, connection, [entry.study for entry in entries])
        drafts = {entry.study: len(artifacts.drafts(connection, entry.study)) for entry in entries if entry.owes_model}
        return [Waiting(entry, roles[entry.study], drafts.get(entry.study, 0)) for entry in entries]

    return database.read(read)


def ask_to_stop(study: StoredStudy) -> None:
    """Commands and standing workers look at the entry about once a second."""
    lacks_model = not study.has_latest_result(refits=False)

    def change(connection: sql.Connection) -> None:
        entry = queue.entry_in(connection, study.key)
        roles = live_roles(study.database, connection, [study.key])[study.key]
        if entry is None or not (_unattended(entry) == "queued" or roles["commands"]):
            return
        owes_model = entry.owes_model or (entry.stage == "submitted" and (lacks_model or bool(roles["trains"])))
        now = study.database.now(connection)
        queue.put(connection, entry._replace(stage="stopped", cause=None, owes_model=owes_model, touched=now))

    study.write(change)


def _unattended(entry: queue.Entry) -> State:
    if entry.stage == "submitted" or (entry.stage == "done" and entry.owes_model):
        return "queued"
    return "stopped" if entry.stage == "started" else entry.stage
