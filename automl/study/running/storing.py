"""What `optimize` and `submit` both do first: read the data, say what was understood, and store the study."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from optuna.trial import FrozenTrial

from automl.data.dataset import Prepared
from automl.data.encoders import files as encoder_files
from automl.data.read import cache
from automl.spec.definition import Definition
from automl.store.artifacts import Kind
from automl.store.catalogue import create_study
from automl.store.database import Database
from automl.store.study import StoredStudy
from automl.study.asking.request import Request, check_same_settings
from automl.study.defining import check_same_metric, define
from automl.study.loading import outline_data
from automl.study.running.embedding import embed, way_to_encoders


class Observer(cache.Watcher, Protocol):
    def understood(self, request: Request, definition: Definition, notes: Sequence[str]) -> None:
        """The data has been read, and nothing has been trained. The notes may quote cells."""

    def progress(self, trials: Sequence[FrozenTrial], seconds: float) -> None: ...

    def note(self, message: str) -> None: ...


class Clock:
    """When the timeout began. Filling the cache is done once for all runs, and moves it on."""

    def __init__(self, started: float, observer: Observer) -> None:
        self.started, self.observer = started, observer
        self.encoding = 0.0  # the seconds that encoders took, which do count

    @contextlib.contextmanager
    def filling(self, kind: str) -> Iterator[None]:
        began = time.time()
        with self.observer.filling(kind):
            yield
        self.started += time.time() - began

    def filled(self, done: int, total: int) -> None:
        self.observer.filled(done, total)


def understand(request: Request, clock: Clock) -> tuple[Definition, Prepared]:
    """Nothing is stored yet."""
    with cache.watched(clock):
        prepared = outline_data(request)
    definition = request.stored.definition if request.stored else define(request, prepared)
    if request.stored:
        check_same_metric(request.stored, prepared.dataset)
    notes = list(prepared.notes or definition.data.notes)
    if prepared.remedy is not None:
        notes.append(way_to_encoders(request, prepared.remedy))
    clock.observer.understood(request, definition, notes)
    return definition, prepared


def store(request: Request, definition: Definition, prepared: Prepared) -> tuple[StoredStudy, Prepared]:
    """The study, with what this run was given, and what it did not yet hold about its data."""
    study = request.stored or _create(request, definition, prepared)
    if request.stored is None and study.definition != definition:
        prepared = outline_data(replace(request, stored=study))
    study.save_last_run(request.run)
    if prepared.definition != study.definition.data:
        study.save_definition(study.definition.replace(data=prepared.definition))
    if prepared.split and not study.artifact("split"):
        study.save_artifact("split", prepared.split.to_bytes())
    if prepared.seen and not study.artifact("seen"):
        study.save_artifact("seen", prepared.seen().to_bytes())
    return study, replace(prepared, seen=None, originals=None)  # which hold on to all that was read


def embedded(prepared: Prepared, clock: Clock, timeout: float) -> Prepared:
    if not prepared.contents:
        return prepared
    with cache.watched(clock):
        for encoder in prepared.definition.encoding.encoders:
            encoder_files.loaded(encoder)  # which may have to fetch it
    observer, began, deadline = clock.observer, time.time(), clock.started + timeout
    with observer.filling("vectors"):
        prepared = embed(prepared, deadline, lambda share: observer.filled(round(1000 * share), 1000), observer.note)
    clock.encoding = time.time() - began
    return prepared


def store_data(study: StoredStudy, prepared: Prepared) -> None:
    if prepared.split:  # else it came from the store
        study.save_artifact("data", prepared.to_bytes())


def _create(request: Request, definition: Definition, prepared: Prepared) -> StoredStudy:
    """Several commands may start the same study at once. All but the first then join it."""
    assert prepared.split
    database = Database.open(request.address, create=True)
    held: dict[Kind, bytes] = {"split": prepared.split.to_bytes()}
    if encoders := encoder_files.pack(definition.data.encoding.encoders):
        held["encoders"] = encoders
    study = create_study(database, request.name, definition, held, request.run)
    study.definition = study.definition.given(request.options.own)
    check_same_settings(request.name, study.definition, dict(definition.settings))
    return study
