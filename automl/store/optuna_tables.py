"""Read and write Optuna's tables inside our own transactions.

Optuna's storage commits each value apart, so a kill leaves half a trial, and it loads thousands of
trials too slowly. This is the one module that knows its schema; the tests read everything back with
stock Optuna.
"""

import datetime
import functools
import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sql
from optuna.distributions import BaseDistribution, distribution_to_json, json_to_distribution
from optuna.storages._rdb import models
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

_tables = models.BaseModel.metadata.tables
studies, trials, directions = _tables["studies"], _tables["trials"], _tables["study_directions"]
params, values, reports = (_tables["trial_params"], _tables["trial_values"], _tables["trial_intermediate_values"])
user_attrs, system_attrs = _tables["trial_user_attributes"], _tables["trial_system_attributes"]
study_user_attrs, study_system_attrs = _tables["study_user_attributes"], _tables["study_system_attributes"]

_OF_TRIAL = (params, values, reports, user_attrs, system_attrs)
_OF_STUDY = (directions, study_user_attrs, study_system_attrs)
_distribution = functools.lru_cache(maxsize=4096)(json_to_distribution)


def create_study(connection: sql.Connection, name: str, direction: str) -> int:
    study_id = _insert(connection, studies, study_name=name)
    _insert(connection, directions, study_id=study_id, objective=0, direction=StudyDirection[direction.upper()])
    return study_id


def delete_study(connection: sql.Connection, study_id: int) -> None:
    own = sql.select(trials.c.trial_id).where(trials.c.study_id == study_id)
    for table in (*_OF_TRIAL, _tables["trial_heartbeats"]):
        connection.execute(table.delete().where(table.c.trial_id.in_(own)))
    for table in (trials, *_OF_STUDY, studies):
        connection.execute(table.delete().where(table.c.study_id == study_id))


def copy_study(source: sql.Connection, study_id: int, destination: sql.Connection, name: str) -> int:
    """Trials keep their numbers, and a running one arrives as waiting."""

    def rows(table: sql.Table, condition: Any) -> list[dict[str, Any]]:
        key = next(iter(table.primary_key))
        found = source.execute(table.select().where(condition).order_by(key)).mappings()
        return [
            {column: value for column, value in row.items() if column != key.name or table is trials} for row in found
        ]

    new_id, new_trial_ids = _insert(destination, studies, study_name=name), {}
    for table in _OF_STUDY:
        _insert_all(
            destination, table, [row | {"study_id": new_id} for row in rows(table, table.c.study_id == study_id)]
        )
    for row in rows(trials, trials.c.study_id == study_id):
        old_id = row.pop("trial_id")
        state = TrialState.WAITING if row["state"] == TrialState.RUNNING else row["state"]
        new_trial_ids[old_id] = _insert(destination, trials, **row | {"study_id": new_id, "state": state})
    own = sql.select(trials.c.trial_id).where(trials.c.study_id == study_id)
    for table in _OF_TRIAL:
        found = rows(table, table.c.trial_id.in_(own))
        _insert_all(destination, table, [row | {"trial_id": new_trial_ids[row["trial_id"]]} for row in found])
    return new_id


def read_trials(connection: sql.Connection, study_id: int, condition: Any = True) -> list[FrozenTrial]:
    chosen = sql.and_(trials.c.study_id == study_id, condition)
    found: dict[int, dict[str, Any]] = {
        row.trial_id: {
            "number": row.number,
            "state": row.state,
            "value": None,
            "datetime_start": _local(row.datetime_start),
            "datetime_complete": _local(row.datetime_complete),
            "trial_id": row.trial_id,
            **{key: {} for key in ("params", "distributions", "user_attrs", "system_attrs", "intermediate_values")},
        }
        for row in connection.execute(trials.select().where(chosen).order_by(trials.c.number))
    }

    def rows(table: sql.Table, *names: str) -> Any:
        query = sql.select(table.c.trial_id, *table.c[names]).join(trials).where(chosen)
        return connection.execute(query.order_by(*table.primary_key)).all() if found else ()

    for trial_id, name, value, described in rows(params, "param_name", "param_value", "distribution_json"):
        distribution = found[trial_id]["distributions"][name] = _distribution(described)
        found[trial_id]["params"][name] = distribution.to_external_repr(value)
    for trial_id, *stored in rows(values, "value", "value_type"):
        found[trial_id]["value"] = models.TrialValueModel.stored_repr_to_value(*stored)
    for trial_id, step, *stored in rows(reports, "step", "intermediate_value", "intermediate_value_type"):
        value = models.TrialIntermediateValueModel.stored_repr_to_intermediate_value(*stored)
        found[trial_id]["intermediate_values"][step] = value
    for table, field in ((user_attrs, "user_attrs"), (system_attrs, "system_attrs")):
        for trial_id, key, value in rows(table, "key", "value_json"):
            found[trial_id][field][key] = json.loads(value)
    return [FrozenTrial(**fields) for fields in found.values()]


def any_has_attrs(connection: sql.Connection, study_id: int, condition: Any, attrs: Mapping[str, Any]) -> bool:
    """Whether one of the trials that meet the condition has all these system attributes."""
    pairs = [(key, json.dumps(value)) for key, value in attrs.items()]
    return _any_has(connection, study_id, condition, system_attrs.c["key", "value_json"], pairs)


def any_has_params(
    connection: sql.Connection,
    study_id: int,
    condition: Any,
    chosen: Mapping[str, Any],
    distributions: Mapping[str, BaseDistribution],
) -> bool:
    """Likewise for parameters. It may have more."""
    pairs = [(name, float(distributions[name].to_internal_repr(value))) for name, value in chosen.items()]
    return _any_has(connection, study_id, condition, params.c["param_name", "param_value"], pairs)


def count_states(connection: sql.Connection, study_id: int) -> Counter[TrialState]:
    query = sql.select(trials.c.state, sql.func.count()).where(trials.c.study_id == study_id).group_by(trials.c.state)
    return Counter(dict(connection.execute(query).all()))


def create_trial(connection: sql.Connection, study_id: int, number: int) -> int:
    return _insert(
        connection, trials, study_id=study_id, number=number, state=TrialState.RUNNING, datetime_start=_now()
    )


def trial_id_of(connection: sql.Connection, study_id: int, number: int) -> int:
    query = sql.select(trials.c.trial_id).where(trials.c.study_id == study_id, trials.c.number == number)
    return connection.execute(query).scalar_one()


def set_params(
    connection: sql.Connection, trial_id: int, chosen: Mapping[str, Any], distributions: Mapping[str, BaseDistribution]
) -> None:
    rows = [
        {
            "trial_id": trial_id,
            "param_name": name,
            "param_value": distributions[name].to_internal_repr(value),
            "distribution_json": distribution_to_json(distributions[name]),
        }
        for name, value in chosen.items()
    ]
    _insert_all(connection, params, rows)


def set_state(connection: sql.Connection, trial_id: int, state: TrialState, value: float | None = None) -> None:
    times: dict[str, Any] = {"datetime_start": sql.func.coalesce(trials.c.datetime_start, _now())}
    if state.is_finished():
        times["datetime_complete"] = _now()
    connection.execute(trials.update().where(trials.c.trial_id == trial_id).values(state=state, **times))
    if value is not None:
        stored, kind = models.TrialValueModel.value_to_stored_repr(value)
        _insert(connection, values, trial_id=trial_id, objective=0, value=stored, value_type=kind)


def set_report(connection: sql.Connection, trial_id: int, step: int, value: float) -> None:
    stored, kind = models.TrialIntermediateValueModel.intermediate_value_to_stored_repr(value)
    connection.execute(reports.delete().where(reports.c.trial_id == trial_id, reports.c.step == step))
    _insert(connection, reports, trial_id=trial_id, step=step, intermediate_value=stored, intermediate_value_type=kind)


def set_attrs(connection: sql.Connection, table: sql.Table, owner_id: int, attrs: Mapping[str, Any]) -> None:
    """Set attributes of a trial or a study. None removes one."""
    owner = "trial_id" if "trial_id" in table.c else "study_id"
    if attrs:
        connection.execute(table.delete().where(table.c[owner] == owner_id, table.c.key.in_(attrs)))
    rows = [{owner: owner_id, "key": key, "value_json": json.dumps(v)} for key, v in attrs.items() if v is not None]
    _insert_all(connection, table, rows)


def _any_has(connection: sql.Connection, study_id: int, condition: Any, columns: Any, pairs: list[Any]) -> bool:
    query = sql.select(trials.c.trial_id).join(columns[0].table).where(trials.c.study_id == study_id, condition)
    query = query.where(sql.tuple_(*columns).in_(pairs)).group_by(trials.c.trial_id)
    return connection.execute(query.having(sql.func.count() == len(pairs))).first() is not None


def _insert(connection: sql.Connection, table: sql.Table, **row: Any) -> int:
    return connection.execute(table.insert().returning(*table.primary_key), row).scalar_one()


def _insert_all(connection: sql.Connection, table: sql.Table, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.execute(table.insert(), rows)


def _now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC).replace(tzinfo=None)


def _local(stored: datetime.datetime | None) -> datetime.datetime | None:
    return stored and stored.replace(tzinfo=datetime.UTC).astimezone().replace(tzinfo=None)
