"""Models, uploads and results in the database."""

import io
import os

import optuna
import pytest

from automl.spec.result import Refit
from automl.store import artifacts, schema
from automl.store.work.presence import Presence
from tests.store.studies import blend_of, complete, create, result_of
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


def test_a_model_is_kept_for_its_score_its_size_or_its_place_in_a_blend(storage):
    presence = Presence(study := create(storage))
    for loss, parameters in ((9.0, 5), (8.0, 100), (8.5, 100), (8.6, 100), (8.7, 100)):
        complete(presence, loss, parameters)
    assert study.save_result(result_of(1, 5))
    for index in range(artifacts.CANDIDATES):
        complete(presence, 1 + index / 100)
    best = range(5, 5 + artifacts.CANDIDATES)
    study.offer(blend_of(3, 0.5), 1.0, considered=[0, 1, 2, 3, *best])  # another worker has yet to weigh trial 4
    assert {model.number for model in study.kept_models()} == {0, 1, 3, 4, *best}
    assert not study.optuna_study().trials[2].system_attrs
    assert not study.save_result(result_of(2, 40))


def test_only_a_better_blend_of_kept_models_replaces_the_standing_one(storage):
    presence = Presence(study := create(storage))
    complete(presence, 2.0)
    complete(presence, 1.0)
    for seconds, blend in enumerate((blend_of(0, 0.5), blend_of(1, 0.6), blend_of(7, 0.1), blend_of(1, 0.4))):
        study.offer(blend, seconds, [0, 1])
    assert study.standing().blend == blend_of(1, 0.4)
    assert [(moment.seconds, moment.value) for moment in study.standing().history] == [(0, 0.5), (3, 0.4)]


def test_an_older_result_never_replaces_a_newer_one(storage):
    presence = Presence(study := create(storage))
    complete(presence, 2.0)
    complete(presence, 1.0)
    study.save_result(result_of(1, 2))
    study.save_result(result_of(0, 1))
    assert study.result() == result_of(1, 2)


def test_drafts_stay_until_the_final_model_has_learned_from_all_rows_and_none_comes_later(storage):
    presence = Presence(study := create(storage))
    complete(presence, 2.0)
    complete(presence, 1.0)
    refit = Refit(encoding=study.definition.data.encoding, target=study.definition.data.target, rows=400)
    study.save_result(result_of(1, 2))
    study.save_draft(1, b"member")
    study.save_result(result_of(0, 1).replace(refit=refit), {0: b"of a worker that is behind"})
    assert (study.drafts(), study.artifact("refit", 0)) == ([1], None)
    study.save_result(result_of(1, 2).replace(refit=refit), {1: b"member"})
    study.save_draft(1, b"of a worker that is late")
    assert (study.drafts(), study.artifact("refit", 1)) == ([], b"member")
    complete(presence, 0.5)
    study.save_draft(2, b"of the next final model")
    assert study.drafts() == [2]


def test_an_upload_belongs_to_its_study(storage):
    first, second = (create(storage, name) for name in "ab")
    own, other = (artifacts.ArtifactStore(study.database, study.key) for study in (first, second))
    own.write("same id", io.BytesIO(b"first"))
    other.write("same id", io.BytesIO(b"second"))
    other.remove("same id")
    assert own.open_reader("same id").read() == b"first"
