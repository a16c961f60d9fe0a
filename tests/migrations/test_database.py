"""Upgrading a version 1 database, on SQLite and on Postgres."""

import contextlib
import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy as sql
from hypothesis import given, settings, strategies

import automl
from automl import migrations
from automl.migrations import version_1
from automl.store import catalogue, schema
from automl.store.address import parse_address
from automl.store.database import Database
from tests.migrations.old import back_to_version_1, version_1_database, versions, write_something
from tests.support import ROOT, UNPRIVILEGED, opened, run

PRESENT = migrations.version("database")
KILLED_HALFWAY = """
import os, signal, sys
from automl import migrations
from automl.study.asking.request import stored_study
migrations.STEPS["database"].append(lambda execute: os.kill(os.getpid(), signal.SIGKILL))
study = stored_study("finished", sys.argv[1])
study.save_last_run(study.last_run())
"""


@pytest.fixture
def old(storage, tmp_path):
    return version_1_database(storage, tmp_path)


def test_many_processes_upgrade_it_once_and_its_studies_stay_the_same(old):
    with opened("finished", old) as study:
        before = study.definition
    assert versions(old) == ([1], {1}), "reading upgrades nothing"
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(write_something, [old] * 8)) == [before] * 8
    assert versions(old) == ([1, PRESENT], {2})
    assert write_something(old) == before


def test_it_is_listed_as_it_is_and_the_upgrade_gives_it_the_present_tables(old):
    assert [(each["state"], each["owner"]) for each in automl.list_studies(old) if each["study"] == "finished"] == [
        ("done", None)
    ]
    write_something(old)
    with opened("finished", old) as study:
        for table in (schema.queue, schema.workers):
            found = sql.inspect(study.database.engine).get_columns(table.name)
            assert [(each["name"], each["type"].python_type, each["nullable"]) for each in found] == [
                (column.name, column.type.python_type, column.nullable) for column in table.columns
            ]


def test_a_kill_during_the_upgrade_leaves_the_old_version_whole(old):
    assert subprocess.run([sys.executable, "-c", KILLED_HALFWAY, old]).returncode == -signal.SIGKILL
    assert versions(old) == ([1], {1})
    write_something(old)
    assert versions(old) == ([1, PRESENT], {2})


@pytest.mark.parametrize("folder_mode", [0o555, 0o755])
def test_a_read_only_file_is_shown_and_copied_and_gets_nothing_beside_it(folder_mode, tmp_path):
    (tmp_path / "archive").mkdir()
    shutil.copy(ROOT / "tests/fixtures/1/group/studies.db", tmp_path / "archive")
    (tmp_path / "archive/studies.db").chmod(0o444)
    (tmp_path / "archive").chmod(folder_mode)
    words = ("--study", "study", "--storage", "sqlite:///archive/studies.db")
    assert "Test log_loss" in run(tmp_path, "show", *words, command=UNPRIVILEGED).stdout
    run(tmp_path, "copy", *words, "--to", "sqlite:///copy.db", command=UNPRIVILEGED)
    assert [path.name for path in (tmp_path / "archive").iterdir()] == ["studies.db"]


def test_a_read_only_postgres_database_is_shown(postgres, tmp_path):
    storage = postgres.new_database()
    source = shutil.copy(ROOT / "tests/fixtures/1/group/studies.db", tmp_path)
    with opened("study", f"sqlite:///{source}") as study:
        catalogue.copy_study(study, database := Database.open(parse_address(storage), create=True), "study")
    database.write("", back_to_version_1)
    read_only = {"PGOPTIONS": "-c default_transaction_read_only=on"}
    assert "Test log_loss" in run(tmp_path, "show", "--study", "study", "--storage", storage, env=read_only).stdout


def test_quoted_cells_are_taken_out_of_the_notes():
    with contextlib.closing(sqlite3.connect(shutil.copy(ROOT / "tests/fixtures/1/images/studies.db", "s.db"))) as file:
        assert "3.png" in file.execute("SELECT definition FROM automl_studies").fetchone()[0]
    with opened("study", "sqlite:///s.db") as study:
        assert "Skipped 1 image that cannot be read." in study.definition.data.notes
        study.save_last_run(study.last_run())
    assert b"3.png" not in Path("s.db").read_bytes()


def test_a_read_only_copy_with_its_log_and_no_index_is_shown(tmp_path):
    with contextlib.closing(sqlite3.connect(shutil.copy(ROOT / "tests/fixtures/1/group/studies.db", "s.db"))) as file:
        file.executescript("UPDATE automl_studies SET name = 'later'; UPDATE studies SET study_name = 'later'")
        subprocess.run("mkdir copy && cp s.db s.db-wal copy && chmod -R a-w copy", shell=True, check=True)
    words = ("show", "--study", "later", "--storage", "sqlite:///copy/s.db")
    assert "Test log_loss" in run(tmp_path, *words, command=UNPRIVILEGED).stdout


@settings(derandomize=True, database=None)
@given(strategies.text(strategies.sampled_from("'\"\\xuN{}n\n é") | strategies.characters()))
def test_any_name_of_a_column_is_found_again_in_an_old_fingerprint(name):
    assert version_1._column_of(f"the column {name!r}") == name
