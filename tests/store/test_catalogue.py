"""Copying and deleting studies, on SQLite and on Postgres."""

import io
import itertools
import wsgiref.util

import optuna
import optuna_dashboard
import pytest

from automl.errors import InputError
from automl.store import catalogue, schema
from automl.store.address import parse_address
from automl.store.database import Database
from automl.store.work.leases import claim
from automl.store.work.presence import Presence
from tests.store.studies import complete, create, proposal, result_of
from tests.support import opened


def test_a_copy_there_and_back_is_whole(tmp_path, postgres):
    urls = [f"sqlite:///{tmp_path}/a.db", postgres.new_database(), f"sqlite:///{tmp_path}/b.db"]
    presence = Presence(original := create(urls[0]))
    complete(presence, 1.0)
    original.save_result(result_of(0, 1))
    claim(presence, None, proposal(7), 1).save_checkpoint(b"halfway")
    create(urls[1], "other")
    for source, destination in itertools.pairwise(urls):
        with opened("s", source) as study:
            catalogue.copy_study(study, Database.open(parse_address(destination), create=True), "s")
    with opened("s", urls[2]) as copy:
        assert (copy.definition, copy.result()) == (original.definition, original.result())
        assert (copy.trials()[0], copy.artifact("model", 0)) == (original.trials()[0], b"model")
        assert claim(Presence(copy), None).checkpoint() == b"halfway"
        with pytest.raises(InputError, match="already has"):
            catalogue.copy_study(original, copy.database, "s")


def test_a_copy_that_fails_leaves_nothing(storage, tmp_path):
    complete(Presence(study := create(f"sqlite:///{tmp_path}/source.db")), 1.0)
    destination = create(storage, "other").database
    destination.write("", lambda connection: connection.exec_driver_sql("ALTER TABLE automl_parts RENAME TO moved"))
    with pytest.raises(Exception, match="automl_parts"):
        catalogue.copy_study(study, destination, "s")
    assert [listed.name for listed in catalogue.list_studies(destination)] == ["other"]


def test_delete_waits_for_workers_and_leaves_other_studies_alone(storage):
    study = create(storage)
    foreign = optuna.create_study(study_name="theirs", storage=study.database.storage)
    foreign.optimize(lambda trial: trial.suggest_float("x", 1, 2), 2)
    with Presence(study) as presence:
        complete(presence, 1.0)
        with pytest.raises(InputError, match="automl stop"):
            catalogue.delete_study(study)
    catalogue.delete_study(study)
    assert not any(study.database.read(lambda c, t=table: c.execute(t.select()).all()) for table in schema.BY_STUDY)
    (listed,) = catalogue.list_studies(study.database)
    assert (listed.name, listed.metric, listed.best) == ("theirs", None, foreign.best_value)
    with pytest.raises(InputError, match="Another program"):
        create(storage, "theirs")


def test_a_study_that_the_stock_dashboard_renames_stays_whole(storage):
    complete(Presence(study := create(storage)), 1.0)
    optuna.copy_study(
        from_study_name="s", from_storage=study.database.storage, to_storage=study.database.storage, to_study_name="c"
    )
    with pytest.raises(InputError, match="Another program"):
        catalogue.get_study(study.database, "c")
    optuna.delete_study(study_name="c", storage=study.database.storage)

    body = b'{"study_name": "renamed"}'
    request = {
        "REQUEST_METHOD": "POST",
        "PATH_INFO": f"/api/studies/{study.study_id}/rename",
        "wsgi.input": io.BytesIO(body),
    }
    request |= {"CONTENT_TYPE": "application/json", "CONTENT_LENGTH": str(len(body))}
    wsgiref.util.setup_testing_defaults(request)
    optuna_dashboard.wsgi(study.database.storage)(request, lambda *_: None)
    assert create(storage).trials() == []
    assert catalogue.get_study(study.database, "renamed").artifact("model", 0) == b"model"
