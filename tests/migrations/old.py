"""A database of version 1, on SQLite or on Postgres."""

import contextlib
import json
import shutil
import sqlite3

from automl.store import catalogue, schema
from automl.store.address import parse_address
from automl.store.database import Database
from tests.support import ROOT, opened


def back_to_version_1(connection):
    schema.queue.drop(connection)
    connection.exec_driver_sql("ALTER TABLE automl_workers DROP COLUMN role")
    connection.execute(schema.version.update().values(version=1))


def version_1_database(storage, folder):
    """The rows and the tables of version 1 are put back into a copy of its two studies."""
    source = shutil.copy(ROOT / "tests/fixtures/1/studies.db", folder / "source.db")
    with contextlib.closing(sqlite3.connect(source)) as connection:
        definitions = connection.execute("SELECT name, definition FROM automl_studies").fetchall()
    database = Database.open(parse_address(storage), create=True)
    for name, definition in definitions:
        with opened(name, f"sqlite:///{source}") as study:
            catalogue.copy_study(study, database, name)
        restore = schema.studies.update().where(schema.studies.c.name == name).values(definition=definition)
        database.write(name, lambda connection, restore=restore: connection.execute(restore))
    database.write("", back_to_version_1)
    database.close()
    return storage


def versions(storage):
    """Those that the database has had, and those of its definitions."""
    with opened("finished", storage) as study:
        own, studies = (
            study.read(lambda c, t=t: c.execute(t.select()).all()) for t in (schema.version, schema.studies)
        )
    return sorted(row.version for row in own), {json.loads(row.definition)["format"] for row in studies}


def write_something(storage):
    with opened("finished", storage) as study:
        study.save_last_run(study.last_run())
        return study.definition
