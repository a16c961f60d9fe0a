"""Formats, outages and passwords."""

import json
import os
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from optuna.trial import TrialState

from automl.errors import AutoMLError, InputError, StorageUnavailable
from automl.store import catalogue, schema
from automl.store.address import parse_address
from automl.store.database import Database
from automl.store.records import Record
from automl.store.work.leases import claim
from automl.store.work.presence import Presence
from tests.store.studies import change, complete, create, proposal
from tests.support import free_port, opened, started, wait_for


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


def test_an_ascii_database_holds_any_name(postgres):
    url = postgres.new_database("ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    assert catalogue.get_study(create(url, "Größe 日本").database, "Größe 日本").trials() == []


def test_the_urls_own_timeout_is_kept(postgres):
    database = Database.open(parse_address(f"{postgres.url}?connect_timeout=42"))
    with database.engine.connect() as connection:
        assert connection.connection.driver_connection.info.get_parameters()["connect_timeout"] == "42"


def test_a_full_disk_is_no_outage(postgres):
    full = "DO $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$"
    with pytest.raises(AutoMLError, match="is full"):
        create(postgres.new_database()).write(lambda connection: connection.exec_driver_sql(full))


def test_our_settings_hold_in_each_transaction_behind_pgbouncer_and_reach_no_other_client(postgres, tmp_path):
    if not (pgbouncer := shutil.which("pgbouncer", path=f"{os.defpath}:/usr/sbin")):
        pytest.skip("pgbouncer is not installed")
    port, name = free_port(), postgres.new_database().rpartition("/")[2]
    (tmp_path / "pool.ini").write_text(
        f"[databases]\npool = host=127.0.0.1 port={postgres.port} dbname={name} user=automl "
        f"password={postgres.password}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
        "unix_socket_dir =\nauth_type = any\npool_mode = transaction\nserver_reset_query_always = 1\n"
    )
    url, user = f"postgresql://automl@127.0.0.1:{port}/pool", ("--user", "nobody") if os.geteuid() == 0 else ()
    with started(tmp_path, *user, "pool.ini", command=[pgbouncer]) as pool:
        wait_for(lambda: "process up" in pool.output())
        complete(Presence(study := create(url)), 1.0)
        show = "SHOW idle_in_transaction_session_timeout"
        assert study.write(lambda connection: connection.exec_driver_sql(show).scalar()) == "15s"
        with psycopg.connect(url) as other:
            assert other.execute(show).fetchone() == ("0",)


def test_an_old_sqlite_is_named(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(InputError, match=r"needs 3\.35"):
        create("sqlite:///s.db")


def test_the_file_alone_is_whole_while_the_database_is_still_open():
    complete(Presence(create("sqlite:///s.db")), 1.0)
    subprocess.run(["cp", "s.db", "copy.db"], check=True)
    with opened("s", "sqlite:///copy.db") as copy:
        assert copy.artifact("model", 0) == b"model"


def test_a_deleted_study_leaves_no_bytes():
    study, other = create("sqlite:///s.db", "secret study"), create("sqlite:///s.db", "other")
    study.save_artifact("data", b"secret rows" * 10_000)
    study.save_artifact("data", b"secret rows")
    catalogue.delete_study(study)
    assert subprocess.run(["grep", "--recursive", "--quiet", "secret", "."]).returncode == 1
    assert other.trials() == []
