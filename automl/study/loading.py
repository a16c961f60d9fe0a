"""Load a request's data: prepared afresh for a new study, and replayed for a stored one."""

import contextlib
from dataclasses import replace
from pathlib import Path

from automl.data.dataset import Prepared
from automl.data.encoders.files import unpack
from automl.data.examples import find_examples
from automl.data.fingerprint import OtherData
from automl.data.prepare import prepare
from automl.data.published.sources import read_source
from automl.data.read.raw import Raw, read_raw
from automl.data.replay import replay
from automl.data.split.places import Split
from automl.errors import InputError
from automl.migrations.version_1_split import recover_split
from automl.paths import is_there
from automl.spec.definition import Reading
from automl.store.study import StoredStudy
from automl.study.asking.request import DEFAULT_BUDGET, Request


def load_data(request: Request) -> Prepared:
    """For a stored study, the data that it was started with, or an error that names the difference."""
    return outline_data(request).embedded()


def outline_data(request: Request) -> Prepared:
    """The same before any encoder has run."""
    return _replayed(request, request.stored) if request.stored else _prepared(request)


def load_with_originals(request: Request) -> Prepared:
    """Stored arrays hold no text or photograph, so for a study that has those, its files come first."""
    prepared, shape = outline_data(request), request.stored and request.stored.definition.data.shape
    if prepared.originals is None and request.stored and shape and (shape.bags or shape.vectors):
        with contextlib.suppress(InputError):  # they are gone, or have changed
            return replace(prepared, originals=load_from_files(request, request.stored).originals)
    return prepared.embedded()


def read_data(request: Request, reading: Reading | None = None) -> list[Raw]:
    """The data, and then the test data if it comes apart."""
    run = request.run
    if request.stored and run.data and not request.options.data and not is_there(Path(run.data)):
        raise InputError(
            f"The data of {request.name!r} was at {run.data}, which is not here. Pass your copy as --data."
        )
    if request.data is not None:
        given = read_raw(request.data)
    elif request.settings.source:
        given = read_source(request.settings.source, run.data, request.settings.image_size, reading)
    elif run.data:
        given = read_raw(run.data, run.encoding, reading)
    elif request.code and request.code.get("data"):
        with request.code.blamed():
            given = read_raw(request.code.get("data")(), run.encoding, reading)
    else:
        raise InputError(
            f"The data of {request.name!r} came from Python and is not stored. Give it again in the same way."
        )
    test = run.test_data if request.test_data is None else request.test_data
    return given if test is None else [given[0], read_raw(test, run.encoding, reading)[0]]


def _prepared(request: Request) -> Prepared:
    settings = request.settings
    if request.has_build:
        if (settings.folds or 1) > 1:
            raise InputError("A custom build() validates on a single holdout. Remove folds.")
        settings = settings.replace(folds=1)
        if not settings.model and not settings.image_encoder:  # it gets images as pixels
            settings = settings.replace(model="conv")
    timeout = request.run.budget.timeout
    return prepare(read_data(request), settings, timeout or DEFAULT_BUDGET.timeout or 0, has_timeout=bool(timeout))


def _replayed(request: Request, study: StoredStudy) -> Prepared:
    definition = study.definition
    unpack(definition.data.encoding.encoders, study.encoders)
    if not request.brings_data and (content := study.artifact("data")):
        prepared = Prepared.from_bytes(content, definition.data)
        lacks_all_rows = definition.data.split.time and prepared.all_rows is None
        if not (lacks_all_rows and request.run.data and Path(request.run.data).exists()):
            return prepared
    return load_from_files(request, study)


def load_from_files(request: Request, study: StoredStudy) -> Prepared:
    definition = study.definition
    found = find_examples(read_data(request, definition.data.reading), definition.data.target)
    stored = study.artifact("split")
    try:
        split = Split.from_bytes(stored) if stored else recover_split(found, definition)
        return replay(found, definition.data, split)
    except OtherData as finding:
        raise InputError(
            f"This is not the data that {study.name!r} was started with: it has {finding}. Pass the original as "
            "--data, or start a new study with --name."
        ) from None
