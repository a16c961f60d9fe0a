"""Models, checkpoints and other bytes in the database, and which models are worth keeping."""

import io
import json
import uuid
from collections.abc import Collection, Iterable
from typing import Any, BinaryIO, Literal, NamedTuple

import numpy as np
import sqlalchemy as sql
from optuna.artifacts.exceptions import ArtifactNotFound

from automl.store import optuna_tables, schema
from automl.store.database import Database

CANDIDATES = 24  # the best trials, which are kept even while the blend has no use for them
CANDIDATE_BYTES = 160 * 2**20
_LEAST_CANDIDATES = 4  # however large they are
_PART = 2**23

# A "draft" is a member that has learned from all rows, and waits for the others. With them it becomes a "refit".
Kind = Literal[
    "model", "validation", "standing", "draft", "refit", "checkpoint", "split", "seen", "data", "encoders", "upload"
]

_artifacts, _parts = schema.artifacts, schema.parts


class Kept(NamedTuple):
    number: int
    loss: float
    parameters: int
    size: int


class Validation(NamedTuple):
    """What is kept beside a model, so that the final model is chosen without predicting again."""

    outputs: np.ndarray
    curves: dict[str, list[float]]

    def to_bytes(self) -> bytes:
        curves = np.frombuffer(json.dumps(self.curves).encode(), np.uint8)
        file = io.BytesIO()
        np.savez(file, outputs=self.outputs, curves=curves)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Validation:
        arrays = np.load(io.BytesIO(content), allow_pickle=False)
        return cls(arrays["outputs"], json.loads(arrays["curves"].tobytes()))


class ArtifactStore:
    """Optuna's artifact interface over one study's rows, or for the dashboard, which only reads, over all."""

    def __init__(self, database: Database, study: str = "") -> None:
        self._database, self._study = database, study

    def open_reader(self, artifact_id: str) -> BinaryIO:
        served = sql.and_(_artifacts.c.artifact == artifact_id, _artifacts.c.kind.in_(["model", "upload"]))
        if self._study:
            served = sql.and_(served, _artifacts.c.study == self._study)
        content = self._database.read(lambda connection: read(connection, served))
        if content is None:
            raise ArtifactNotFound(artifact_id)
        return io.BytesIO(content)

    def write(self, artifact_id: str, content_body: BinaryIO) -> None:
        content = content_body.read()

        def change(connection: sql.Connection) -> None:
            remove(connection, self._upload(artifact_id))
            write(connection, self._study, "upload", content, artifact=artifact_id)

        self._database.write(artifact_id, change)

    def remove(self, artifact_id: str) -> None:
        self._database.write(artifact_id, lambda connection: remove(connection, self._upload(artifact_id)))

    def _upload(self, artifact_id: str) -> Any:
        return sql.and_(of(self._study, "upload"), _artifacts.c.artifact == artifact_id)


def all_of(study: str, kind: Kind) -> Any:
    """The condition that picks a study's artifacts of one kind."""
    return sql.and_(_artifacts.c.study == study, _artifacts.c.kind == kind)


def of(study: str, kind: Kind, number: int | None = None) -> Any:
    return sql.and_(all_of(study, kind), _artifacts.c.number == number)


def drafts(connection: sql.Connection, study: str) -> list[int]:
    """The numbers of the trials that have one."""
    return list(connection.scalars(sql.select(_artifacts.c.number).where(all_of(study, "draft"))))


def write(connection: sql.Connection, study: str, kind: Kind, content: bytes, **columns: Any) -> str:
    row = {"study": study, "artifact": str(uuid.uuid4()), "kind": kind, "size": len(content), **columns}
    connection.execute(_artifacts.insert(), row)
    for part, start in enumerate(range(0, len(content), _PART)):
        piece = {"study": study, "artifact": row["artifact"], "part": part, "content": content[start : start + _PART]}
        connection.execute(_parts.insert(), piece)
    return str(row["artifact"])


def replace(connection: sql.Connection, study: str, kind: Kind, content: bytes, number: int | None = None) -> None:
    remove(connection, of(study, kind, number))
    write(connection, study, kind, content, number=number)


def read(connection: sql.Connection, condition: Any) -> bytes | None:
    found = connection.execute(_artifacts.select().where(condition)).first()
    if found is None:
        return None
    query = sql.select(_parts.c.content).where(_parts.c.study == found.study, _parts.c.artifact == found.artifact)
    return b"".join(connection.scalars(query.order_by(_parts.c.part)))


def remove(connection: sql.Connection, condition: Any) -> list[str]:
    found = connection.execute(sql.select(_artifacts.c.study, _artifacts.c.artifact).where(condition)).all()
    for study, artifact in found:
        for table in (_parts, _artifacts):
            connection.execute(table.delete().where(table.c.study == study, table.c.artifact == artifact))
    return [artifact for _, artifact in found]


def write_model(
    connection: sql.Connection, study: str, trial_id: int, kept: Kept, model: bytes, validation: bytes
) -> None:
    """Store a trial's model, listed on the trial as `optuna.artifacts.upload_artifact` would list it."""
    write(connection, study, "validation", validation, number=kept.number)
    artifact = write(connection, study, "model", model, number=kept.number, loss=kept.loss, parameters=kept.parameters)
    listing = {
        "artifact_id": artifact,
        "filename": f"trial-{kept.number}.keras",
        "mimetype": "application/octet-stream",
        "encoding": None,
    }
    optuna_tables.set_attrs(
        connection, optuna_tables.system_attrs, trial_id, {f"artifacts:{artifact}": json.dumps(listing)}
    )


def kept_models(connection: sql.Connection, study: str) -> list[Kept]:
    query = sql.select(*_artifacts.c[Kept._fields]).where(all_of(study, "model"))
    return sorted((Kept(*row) for row in connection.execute(query)), key=_best_first)


def validations(connection: sql.Connection, study: str, numbers: Collection[int] | None) -> dict[Kept, Validation]:
    kept = [model for model in kept_models(connection, study) if numbers is None or model.number in numbers]
    pieces: dict[int, list[bytes]] = {model.number: [] for model in kept}
    query = sql.select(_artifacts.c.number, _parts.c.content).where(
        all_of(study, "validation"),
        _artifacts.c.number.in_(pieces),
        _parts.c.study == study,
        _parts.c.artifact == _artifacts.c.artifact,
    )
    for number, content in connection.execute(query.order_by(_parts.c.part)):
        pieces[number].append(content)
    return {model: Validation.from_bytes(b"".join(pieces.pop(model.number))) for model in kept}


def candidates(models: Iterable[Kept]) -> list[Kept]:
    chosen: list[Kept] = []
    size = 0
    for model in sorted(models, key=_best_first)[:CANDIDATES]:
        size += model.size
        if size > CANDIDATE_BYTES and len(chosen) >= _LEAST_CANDIDATES:
            break
        chosen.append(model)
    return chosen


def pareto_front(models: Iterable[Kept]) -> list[Kept]:
    """The models that no smaller one matches, smallest first."""
    front: list[Kept] = []
    for model in sorted(models, key=lambda model: (model.parameters, model.loss, model.number)):
        if not front or model.loss < front[-1].loss:
            front.append(model)
    return front


def tidy(connection: sql.Connection, study: str, study_id: int, unused: Collection[int]) -> None:
    """Remove those of the `unused` models that are neither candidates nor on the Pareto front."""
    models = kept_models(connection, study)
    worth_keeping = {*candidates(models), *pareto_front(models)}
    for number in [model.number for model in models if model.number in unused and model not in worth_keeping]:
        remove(connection, of(study, "validation", number))
        listings = dict.fromkeys(f"artifacts:{artifact}" for artifact in remove(connection, of(study, "model", number)))
        trial_id = optuna_tables.trial_id_of(connection, study_id, number)
        optuna_tables.set_attrs(connection, optuna_tables.system_attrs, trial_id, listings)


def _best_first(model: Kept) -> tuple[float, int]:
    return model.loss, model.number
