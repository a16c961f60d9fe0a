"""One stored study: its definition, its trials, its models and its result."""

import json
import time
from collections.abc import Callable, Collection, Mapping
from typing import Any

import optuna
import sqlalchemy as sql
from optuna.trial import FrozenTrial, TrialState

from automl import migrations
from automl.errors import AutoMLError
from automl.scoring.scores import ranking
from automl.spec.definition import Definition, LastRun
from automl.spec.result import Baseline, Blend, Moment, Result, Standing
from automl.store import artifacts, optuna_tables, schema
from automl.store.database import Database
from automl.store.records import own_trials

_WORK_PER_READ = 30  # seconds of other work for each second that `recent_trials` spends on reading


class StoredStudy:
    def __init__(self, database: Database, name: str, key: str, study_id: int, definition: Definition) -> None:
        self.database, self.name, self.definition = database, name, definition
        self.key, self.study_id = key, study_id  # ours, and Optuna's
        self._trials: list[FrozenTrial] = []
        self._recent_until = 0.0

    def impatient(self) -> StoredStudy:
        """The same study, for work that should fail at once in an outage."""
        return StoredStudy(self.database.impatient(), self.name, self.key, self.study_id, self.definition)

    def read[T](self, query: Callable[[sql.Connection], T]) -> T:
        return self.database.read(lambda connection: self._if_present(connection, query))

    def write[T](self, change: Callable[[sql.Connection], T], lock: str | None = None) -> T:
        """Under the study's lock, unless another is named."""
        return self.database.write(lock or self.name, lambda connection: self._if_present(connection, change))

    def trials(self) -> list[FrozenTrial]:
        """All trials, by number. A finished trial never changes, so it is read only once."""
        known, number, began = list(self._trials), optuna_tables.trials.c.number, time.monotonic()
        unfinished = [trial.number for trial in known if not trial.state.is_finished()]
        changed = sql.or_(number >= len(known), number.in_(unfinished))
        for trial in self.read(lambda connection: optuna_tables.read_trials(connection, self.study_id, changed)):
            known[trial.number : trial.number + 1] = [trial]
        took = min(time.monotonic() - began, 2)  # more than that was an outage
        self._trials, self._recent_until = known, time.monotonic() + _WORK_PER_READ * took
        return known

    def recent_trials(self) -> list[FrozenTrial]:
        """They may be a little out of date. Among hundreds of workers, reading all that changed is slow."""
        return self._trials if time.monotonic() < self._recent_until else self.trials()

    def optuna_study(self) -> optuna.Study:
        return optuna.load_study(study_name=self.name, storage=self.database.storage)

    def save_definition(self, definition: Definition) -> None:
        self.write(
            lambda connection: self._set(connection, definition=migrations.dumps("study definition", definition))
        )

    def last_run(self) -> LastRun:
        return LastRun.model_validate_json(self.read(lambda connection: self._get(connection, "last_run")))

    def save_last_run(self, run: LastRun) -> None:
        self.write(lambda connection: self._set(connection, last_run=run.model_dump_json()))

    def baselines(self) -> list[Baseline] | None:
        stored = self.read(lambda connection: self._get(connection, "baselines"))
        return stored and [Baseline(**baseline) for baseline in json.loads(stored)]

    def save_baselines(self, baselines: list[Baseline]) -> None:
        stored = json.dumps([baseline.model_dump() for baseline in baselines])
        self.write(lambda connection: self._set(connection, baselines=stored))

    def result(self) -> Result | None:
        return self.read(self.result_in)

    def result_in(self, connection: sql.Connection) -> Result | None:
        stored = self._get(connection, "result")
        return migrations.loads("result", Result, stored) if stored else None

    def count_complete(self) -> int:
        return sum(trial.state == TrialState.COMPLETE for trial in own_trials(self.trials()))

    def has_latest_result(self, refits: bool) -> bool:
        """Whether the result was chosen from all complete trials and, if it `refits`, has learned from all rows."""
        result, complete = self.result(), self.count_complete()
        if result is None:
            return not complete
        return result.complete_trials >= complete and (result.refit is not None or not refits)

    def save_result(self, result: Result, refitted: Mapping[int, bytes] | None = None) -> bool:
        """Store it unless a newer one is there. False when a member has been removed meanwhile: choose again."""

        def age(each: Result) -> tuple[int, bool]:
            return each.complete_trials, each.refit is not None

        def save(connection: sql.Connection) -> bool:
            current = self.result_in(connection)
            if current and age(current) >= age(result):
                return True
            if not self._has_members(connection, result.blend):
                return False
            if result.refit:
                artifacts.remove(connection, artifacts.all_of(self.key, "draft"))
            artifacts.remove(connection, artifacts.all_of(self.key, "refit"))
            for number, content in (refitted or {}).items():
                artifacts.write(connection, self.key, "refit", content, number=number)
            self._set(connection, result=migrations.dumps("result", result))
            self._tidy(connection, current.blend.trials if current else ())
            return True

        return self.write(save)

    def standing(self) -> Standing | None:
        return self.read(self._standing_in)

    def offer(self, blend: Blend, seconds: float, considered: Collection[int]) -> None:
        """Let the blend stand if it is better. Of the models that it was chosen from, the useless ones then go."""
        metric = self.definition.metric
        rank = ranking(metric, self.definition.data.target)

        def change(connection: sql.Connection) -> None:
            current = self._standing_in(connection)
            is_better = current is None or rank(blend.validation) < rank(current.blend.validation)
            if is_better and self._has_members(connection, blend):
                history = (
                    *(current.history if current else ()),
                    Moment(seconds=seconds, value=blend.validation[metric]),
                )
                content = migrations.dumps("result", Standing(blend=blend, history=history)).encode()
                artifacts.replace(connection, self.key, "standing", content)
            self._tidy(connection, considered)

        self.write(change)

    def kept_models(self) -> list[artifacts.Kept]:
        """Best first."""
        return self.read(lambda connection: artifacts.kept_models(connection, self.key))

    def validations(self, numbers: Collection[int] | None = None) -> dict[artifacts.Kept, artifacts.Validation]:
        """Of the kept models, or of those among them that have these numbers. Best first."""
        return self.read(lambda connection: artifacts.validations(connection, self.key, numbers))

    def artifact(self, kind: artifacts.Kind, number: int | None = None) -> bytes | None:
        return self.read(lambda connection: artifacts.read(connection, artifacts.of(self.key, kind, number)))

    def drafts(self) -> list[int]:
        return self.read(lambda connection: artifacts.drafts(connection, self.key))

    def save_draft(self, number: int, content: bytes) -> None:
        """Unless another process has finished the final model meanwhile, after which nothing would remove it."""
        complete = self.count_complete()

        def save(connection: sql.Connection) -> None:
            result = self.result_in(connection)
            if not (result and result.refit and result.complete_trials >= complete):
                artifacts.replace(connection, self.key, "draft", content, number)

        self.write(save)

    def encoders(self) -> bytes | None:
        """The files of those that came from a folder."""
        return self.artifact("encoders")

    def save_artifact(self, kind: artifacts.Kind, content: bytes) -> None:
        self.write(lambda connection: artifacts.replace(connection, self.key, kind, content))

    def _standing_in(self, connection: sql.Connection) -> Standing | None:
        stored = artifacts.read(connection, artifacts.of(self.key, "standing"))
        return migrations.loads("result", Standing, stored.decode()) if stored else None

    def _has_members(self, connection: sql.Connection, blend: Blend) -> bool:
        return {model.number for model in artifacts.kept_models(connection, self.key)} >= set(blend.trials)

    def _tidy(self, connection: sql.Connection, numbers: Collection[int]) -> None:
        holders = filter(None, [self.result_in(connection), self._standing_in(connection)])
        in_use = {number for holder in holders for number in holder.blend.trials}
        artifacts.tidy(connection, self.key, self.study_id, set(numbers) - in_use)

    def _if_present[T](self, connection: sql.Connection, work: Callable[[sql.Connection], T]) -> T:
        if self._get(connection, "study") is None:
            raise AutoMLError(f"The study {self.name!r} was deleted while it was in use.")
        return work(connection)

    def _get(self, connection: sql.Connection, column: str) -> Any:
        return connection.scalar(sql.select(schema.studies.c[column]).where(schema.studies.c.study == self.key))

    def _set(self, connection: sql.Connection, **values: str) -> None:
        connection.execute(schema.studies.update().where(schema.studies.c.study == self.key).values(**values))
