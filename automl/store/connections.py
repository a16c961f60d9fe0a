"""Open a connection to SQLite or Postgres, with the settings that our promises rest on."""

import os
import sqlite3
from pathlib import Path
from typing import Any

import sqlalchemy as sql

from automl.errors import InputError
from automl.paths import is_there
from automl.store.address import Address
from automl.store.timing import Timing

_BUSY_SECONDS = 30
_LEAST_SQLITE = (3, 35)  # for RETURNING
# A lost connection, a rolled-back transaction, an ended or idle session, too many clients, a lock.
_PASSING_STATES = ("08", "40", "57", "25P03", "53300", "55P03")


def connect(address: Address, timing: Timing) -> Any:
    return _sqlite(address.path) if address.path else _postgres(address, timing)


def check_file(path: Path, create: bool) -> None:
    if sqlite3.sqlite_version_info < _LEAST_SQLITE:
        raise InputError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and automl needs 3.35. Use a newer one, or Postgres."
        )
    if path.is_dir():
        raise InputError(f"The storage {path} is a folder. Name a file in it, such as sqlite:///{path / 'automl.db'}.")
    if not create and not is_there(path):
        raise InputError(f"There is no storage at {path}. Check --storage, or start a study with automl optimize.")
    if create:
        check_writable(path)
        path.parent.mkdir(parents=True, exist_ok=True)


def check_writable(path: Path, option: str = "--storage") -> None:
    """Refuse a file that could not be written, without making anything."""
    if not is_writable(path):
        raise InputError(f"Cannot write to {path}. Choose another place with {option}.")


def is_writable(path: Path) -> bool:
    folder = next(parent for parent in path.parents if parent.exists())
    return folder.is_dir() and os.access(folder, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))


def _sqlite(path: Path) -> sqlite3.Connection:
    uri = path.as_uri()
    if not is_writable(path):
        # Even a reader makes the files of a write-ahead log. It cannot in a read-only folder, and beside a read-only
        # file they would lock the owner out. Where they are not there, nobody is writing, and no lock is needed.
        if not Path(f"{path.resolve()}-wal").exists():
            return sqlite3.connect(f"{uri}?immutable=1", uri=True, check_same_thread=False)
        if not Path(f"{path.resolve()}-shm").exists():
            connection = sqlite3.connect(f"{uri}?mode=ro&vfs=unix-none", uri=True, check_same_thread=False)
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # which keeps the log's index in memory
            return connection
    connection = sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, check_same_thread=False)
    # Every commit moves on from the log to the file, unless a reader is in the way, so even a kill leaves that whole.
    connection.executescript("PRAGMA wal_autocheckpoint = 1; PRAGMA secure_delete = ON")
    return connection


def _postgres(address: Address, timing: Timing) -> Any:
    """Only the client's side is set here. A setting of the server's would not survive a connection pooler."""
    import psycopg

    silence = timing.silence
    defaults = {"keepalives_idle": silence, "keepalives_interval": 1, "tcp_user_timeout": 1000 * silence}
    if "PGCONNECT_TIMEOUT" not in os.environ:
        defaults["connect_timeout"] = 5
    options: dict[str, Any] = {**defaults, **psycopg.conninfo.conninfo_to_dict(address.url), **address.secrets}
    options["client_encoding"] = "utf8"  # in an SQL_ASCII database, text would otherwise come as bytes
    return psycopg.connect(**options, prepare_threshold=None)


def server_settings(timing: Timing) -> str:
    """For one Postgres transaction. The server must free a study's lock when the machine that holds it falls silent."""
    return (
        f"SET LOCAL idle_in_transaction_session_timeout = {1000 * timing.silence}; "
        f"SET LOCAL tcp_user_timeout = {1000 * timing.silence}; "
        f"SET LOCAL tcp_keepalives_idle = {timing.silence}; SET LOCAL tcp_keepalives_interval = 1"
    )


def is_full(error: sql.exc.DBAPIError) -> bool:
    """SQLite has a name of its own for a log's index that cannot grow."""
    name = getattr(error.orig, "sqlite_errorname", None) or getattr(error.orig, "sqlstate", None)
    return name in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "53100")


def may_pass(error: sql.exc.DBAPIError) -> bool:
    """Whether waiting can help: an outage or a lock, and not a full disk or a wrong statement."""
    if isinstance(error.orig, sqlite3.Error):
        return getattr(error.orig, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
    if state := getattr(error.orig, "sqlstate", None):
        return state.startswith(_PASSING_STATES)
    return error.connection_invalidated or isinstance(error, sql.exc.OperationalError | sql.exc.InterfaceError)
