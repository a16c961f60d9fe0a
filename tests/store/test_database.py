"""Formats, outages and passwords."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from optuna.trial import TrialState

from automl.errors import InputError, StorageUnavailable
from automl.store import catalogue, schema
from automl.store.address import parse_address
from automl.store.database import Database
from automl.store.leases import claim
from automl.store.presence import Presence
from automl.store.records import Record
from tests.store.studies import change, create, proposal


def test_newer_formats_are_refused_by_name(storage):
    study = create(storage)
    change(study, schema.studies.update().values(definition=json.dumps({"format": 99})))
    with pytest.raises(InputError, match="study definition has format version 99"):
        catalogue.get_study(study.database, "s")
    change(study, schema.version.update().values(version=7))
    with pytest.raises(InputError, match="database has format version 7"):
        Database.open(parse_address(storage))


def test_a_write_outlasts_an_outage_up_to_the_limit(postgres):
    lease = claim(Presence(study := create(postgres.new_database())), 1, proposal(1))
    postgres.control("crash")
    with ThreadPoolExecutor(1) as thread:
        try:
            with pytest.raises(StorageUnavailable, match="run the same command again") as caught:
                study.impatient().trials()
            finishing = thread.submit(lease.finish, TrialState.COMPLETE, 1.0, Record())
        finally:
            postgres.control("start")
        finishing.result()
    assert study.trials()[0].value == 1.0
    assert postgres.password not in str(caught.value) + study.database.storage.url + repr(study.database.address)


@pytest.mark.parametrize(
    "url",
    [
        "postgres://me:hunter2@127.0.0.1:1/db",
        "postgresql+psycopg2://me:a@hunter2@127.0.0.1:1/db",
        "postgresql://me:{hunter2}/#?x@127.0.0.1:1/db",
        "postgresql://127.0.0.1:1/db?password=hunter2@x",
        "postgresql://me:hunter2/db",
        "mysql://me:hunter2@127.0.0.1:1/db",
        "me:hunter2@127.0.0.1:1/db",
    ],
)
def test_no_error_shows_the_password(url):
    with pytest.raises(InputError) as caught:
        Database.open(parse_address(url))
    assert "hunter2" not in str(caught.value)
