"""Models, uploads and results in the database."""

import io
import os

import optuna
import pytest

from automl.store import artifacts, schema
from automl.store.presence import Presence
from tests.store.studies import complete, create, result_of
from tests.support import rows_of


def test_the_artifact_interface_stores_uploads_and_serves_no_data(storage):
    study = create(storage)
    store = artifacts.ArtifactStore(study.database, study.key)
    store.write("upload", io.BytesIO(content := os.urandom(9_000_000)))
    assert store.open_reader("upload").read() == content
    store.remove("upload")
    study.save_artifact("data", b"rows")
    for name in ("upload", *(row.artifact for row in rows_of("s", storage, schema.artifacts))):
        with pytest.raises(optuna.artifacts.exceptions.ArtifactNotFound):
            store.open_reader(name)


def test_only_candidates_the_pareto_front_and_the_results_members_are_kept(storage):
    presence = Presence(study := create(storage))
    for loss, parameters in ((9.0, 5), (8.0, 100), (8.5, 100)):
        complete(presence, loss, parameters)
    assert study.save_result(result_of(1, 3))
    for index in range(artifacts.CANDIDATES):
        complete(presence, 1 + index / 100)
    assert {model.number for model in study.kept_models()} == {0, 1, *range(3, 3 + artifacts.CANDIDATES)}
    assert not study.optuna_study().trials[2].system_attrs
    assert not study.save_result(result_of(2, 20))


def test_an_older_result_never_replaces_a_newer_one(storage):
    presence = Presence(study := create(storage))
    complete(presence, 2.0)
    complete(presence, 1.0)
    study.save_result(result_of(1, 2))
    study.save_result(result_of(0, 1))
    assert study.result() == result_of(1, 2)


def test_an_upload_belongs_to_its_study(storage):
    first, second = (create(storage, name) for name in "ab")
    own, other = (artifacts.ArtifactStore(study.database, study.key) for study in (first, second))
    own.write("same id", io.BytesIO(b"first"))
    other.write("same id", io.BytesIO(b"second"))
    other.remove("same id")
    assert own.open_reader("same id").read() == b"first"
