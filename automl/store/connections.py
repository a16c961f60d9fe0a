"""Open a connection to SQLite or Postgres, with the settings that our promises rest on."""

import os
import sqlite3
from pathlib import Path
from typing import Any

from automl.errors import InputError
from automl.store.address import Address
from automl.store.timing import Timing

_BUSY_SECONDS = 30


def connect(address: Address, timing: Timing) -> Any:
    return _sqlite(address.path) if address.path else _postgres(address, timing)


def check_file(path: Path, create: bool) -> None:
    if path.is_dir():
        raise InputError(f"The storage {path} is a folder. Name a file in it, such as sqlite:///{path / 'automl.db'}.")
    if not create and not path.exists():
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
    # Even a reader makes the files of a write-ahead log. It cannot in a read-only folder, and beside a read-only
    # file they would lock the owner out. Where there is no log, nobody is writing, and the file alone is read.
    is_at_rest = not is_writable(path) and not Path(f"{path.resolve()}-wal").exists()
    uri = path.as_uri() + ("?immutable=1" if is_at_rest else "")
    return sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, check_same_thread=False)


def _postgres(address: Address, timing: Timing) -> Any:
    import psycopg

    # Both ends must notice a silent peer well within the grace period: the client in order to try again,
    # and the server in order to free the study's lock, which a lost or sleeping machine may hold.
    silence = max(3, round(timing.grace / 4))
    connection = psycopg.connect(
        address.url,
        **address.secrets,  # type: ignore[arg-type]
        connect_timeout=5,
        keepalives_idle=silence,
        keepalives_interval=1,
        tcp_user_timeout=1000 * silence,
        prepare_threshold=None,  # works through a connection pooler
    )
    connection.execute(
        f"SET idle_in_transaction_session_timeout = {1000 * silence}; SET tcp_user_timeout = {1000 * silence}; "
        f"SET tcp_keepalives_idle = {silence}; SET tcp_keepalives_interval = 1; SET TIME ZONE 'UTC'"
    )
    connection.commit()
    return connection
