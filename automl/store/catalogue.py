"""The studies of a database: find, list, create, copy and delete them, each all or nothing."""

import json
import uuid
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import sqlalchemy as sql
from optuna.study import StudyDirection
from optuna.trial import TrialState

from automl import migrations
from automl.errors import InputError, did_you_mean
from automl.scoring.metrics import metric_named
from automl.spec.definition import Definition, LastRun
from automl.store import artifacts, schema
from automl.store import optuna_tables as tables
from automl.store.database import Database
from automl.store.study import StoredStudy
from automl.store.work import presence, queue
from automl.store.work.status import Status, status_in

_KEY = "automl:study"  # the attribute that ties Optuna's study to our rows
_KEY_TABLES = (tables.study_system_attrs, tables.study_user_attrs)


class Listed(NamedTuple):
    name: str
    metric: str | None  # None for another program's study
    states: Counter[TrialState]
    best: float | None
    status: Status


def find_study(database: Database, name: str) -> StoredStudy | None:
    return database.read(lambda connection: _find(database, connection, name))


def get_study(database: Database, name: str) -> StoredStudy:
    study = find_study(database, name)
    if study is None:
        names = [listed.name for listed in list_studies(database)]
        raise InputError(f"{database.address} has no study {name!r}. {did_you_mean(name, names)}")
    return study


def study_by_key(database: Database, key: str) -> StoredStudy | None:
    """Under its present name. None when it has been deleted."""

    def find(connection: sql.Connection) -> StoredStudy | None:
        studies = tables.studies.c
        query = sql.select(studies.study_name).where(studies.study_id.in_(_holders(connection, key)))
        name = connection.scalar(query.order_by(studies.study_id))
        return None if name is None else _find(database, connection, name)

    return database.read(find)


def create_study(
    database: Database, name: str, definition: Definition, held: Mapping[artifacts.Kind, bytes], run: LastRun
) -> StoredStudy:
    """The new study, or the one that another process has just created under this name. It never lacks `held`."""

    def create(connection: sql.Connection) -> StoredStudy:
        if existing := _find(database, connection, name):
            return existing
        _remove_orphans(connection, name)
        key, study_id = (
            str(uuid.uuid4()),
            tables.create_study(connection, name, metric_named(definition.metric).direction),
        )
        tables.set_attrs(connection, tables.study_system_attrs, study_id, {"study:metric_names": [definition.metric]})
        _set_key(connection, study_id, key)
        stored = {"definition": migrations.dumps("study definition", definition), "last_run": run.model_dump_json()}
        connection.execute(schema.studies.insert().values(study=key, name=name, **stored))
        for kind, content in held.items():
            artifacts.write(connection, key, kind, content)
        return StoredStudy(database, name, key, study_id, definition)

    return database.write(name, create)


def delete_study(study: StoredStudy) -> None:
    def delete(connection: sql.Connection) -> None:
        if _find(study.database, connection, study.name) is None:
            return
        if presence.live_workers(study, connection):
            raise InputError(
                f"Workers are running {study.name!r}. Use automl stop first; a lost one counts as stopped after "
                f"{study.database.timing.grace:.0f} s."
            )
        _remove_ours(connection, study.key)  # first, so that a silent worker's lease ends before its trial goes
        tables.delete_study(connection, study.study_id)

    study.database.write(study.name, delete)
    study.database.compact()


def copy_study(study: StoredStudy, destination: Database, name: str) -> None:
    """Copy one moment of the study. Its unfinished trials go on there from their checkpoints, once it is asked for."""
    key = str(uuid.uuid4())

    def copy(target: sql.Connection, source: sql.Connection) -> None:
        if existing := _find(destination, target, name):
            if existing.key == key:
                return
            raise InputError(f"{destination.address} already has a study {name!r}. Delete it there, or pass --name.")
        _remove_orphans(target, name)
        for connection in (source, target):  # each waits while the other works
            if connection.dialect.name == "postgresql":
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '10min'")
        study_id = tables.copy_study(source, study.study_id, target, name)
        _set_key(target, study_id, key)
        changes: dict[sql.Table, dict[str, Any]] = {
            schema.studies: {"name": name},
            schema.leases: {"worker": None, "token": None},
            schema.artifacts: {},
            schema.parts: {},
        }
        for table, changed in changes.items():
            query = table.select().where(table.c.study == study.key).execution_options(yield_per=4)
            for row in source.execute(query).mappings():
                target.execute(table.insert(), {**row, "study": key, **changed})
        if entry := queue.entry_in(source, study.key):
            stage = "stopped" if entry.stage == "submitted" or entry.owes_model else entry.stage
            queue.put(target, entry._replace(study=key, stage=stage, owes_model=False))

    destination.write(name, lambda target: study.read(lambda source: copy(target, source)))


def list_studies(database: Database) -> list[Listed]:
    def read(connection: sql.Connection) -> list[Listed]:
        if not sql.inspect(connection).has_table(tables.studies.name):
            return []
        studies = connection.execute(tables.studies.select().order_by(tables.studies.c.study_id)).all()
        return [_listed(database, connection, *study) for study in studies]

    return database.read(read)


def data_paths(database: Database) -> list[str]:
    """The files that its studies were last given."""
    runs = database.read(lambda connection: connection.scalars(sql.select(schema.studies.c.last_run)).all())
    return [path for run in map(json.loads, runs) for key in ("data", "test_data") if (path := run.get(key))]


def _listed(database: Database, connection: sql.Connection, study_id: int, name: str) -> Listed:
    trials, own = tables.trials, tables.trials.c.study_id == study_id
    goals = connection.scalars(
        sql.select(tables.directions.c.direction).where(tables.directions.c.study_id == study_id)
    ).all()
    extreme = sql.func.max if goals[0] == StudyDirection.MAXIMIZE else sql.func.min
    query = sql.select(extreme(tables.values.c.value)).join(trials).where(own, trials.c.state == TrialState.COMPLETE)
    best = connection.scalar(query) if len(goals) == 1 else None
    states, ours = tables.count_states(connection, study_id), _our_row(connection, study_id)
    if ours is None:
        return Listed(name, None, states, best, Status("running" if states[TrialState.RUNNING] else "done"))
    metric = json.loads(ours.definition).get("metric", "?")
    return Listed(name, metric, states, best, status_in(database, connection, ours.study))


def _find(database: Database, connection: sql.Connection, name: str) -> StoredStudy | None:
    if not sql.inspect(connection).has_table(tables.studies.name):
        return None
    study_id = connection.scalar(sql.select(tables.studies.c.study_id).where(tables.studies.c.study_name == name))
    if study_id is None:
        return None
    ours = _our_row(connection, study_id)
    if ours is None:
        raise InputError(f"Another program made the study {name!r}, so automl leaves it alone. Use another name.")
    definition = migrations.loads("study definition", Definition, ours.definition)
    return StoredStudy(database, name, ours.study, study_id, definition)


def _our_row(connection: sql.Connection, study_id: int) -> Any:
    """Optuna's `copy_study` copies our key and none of our rows, so the study that had them first keeps them.

    The stock dashboard renames a study by such a copy, and then deletes the original. The copy is then ours.
    """
    queries = [
        sql.select(each.c.value_json).where(each.c.study_id == study_id, each.c.key == _KEY) for each in _KEY_TABLES
    ]
    key = next(filter(None, map(connection.scalar, queries)), None)
    if key is None or not sql.inspect(connection).has_table(schema.studies.name):
        return None
    if min(_holders(connection, json.loads(key))) != study_id:
        return None
    return connection.execute(schema.studies.select().where(schema.studies.c.study == json.loads(key))).first()


def _set_key(connection: sql.Connection, study_id: int, key: str) -> None:
    """Twice: users may change their own attributes, and a rename keeps no others."""
    for table in _KEY_TABLES:
        tables.set_attrs(connection, table, study_id, {_KEY: key})


def _holders(connection: sql.Connection, key: str) -> list[int]:
    """The ids of Optuna's studies that have this key."""
    queries = [
        sql.select(table.c.study_id).where(table.c.key == _KEY, table.c.value_json == json.dumps(key))
        for table in _KEY_TABLES
    ]
    return list(connection.scalars(sql.union(*queries)))


def _remove_orphans(connection: sql.Connection, name: str) -> None:
    """Our rows for a name remain when another tool deletes Optuna's part of a study."""
    for key in connection.scalars(sql.select(schema.studies.c.study).where(schema.studies.c.name == name)).all():
        if not _holders(connection, key):
            _remove_ours(connection, key)


def _remove_ours(connection: sql.Connection, key: str) -> None:
    for table in schema.BY_STUDY:
        connection.execute(table.delete().where(table.c.study == key))
