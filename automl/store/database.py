"""Connect to SQLite or Postgres, and run transactions that outlast an outage."""

import contextlib
import functools
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import filelock
import optuna
import sqlalchemy as sql

from automl.errors import AutoMLError, InputError, StorageUnavailable
from automl.spec.frozen import FORMATS, check_format
from automl.store import schema
from automl.store.address import Address
from automl.store.timing import Timing

T = TypeVar("T")

_SCHEMA_LOCK = 2**40  # apart from every study's lock
_BUSY_SECONDS = 30


class Database:
    """Use `Database.open`, unless another process has already opened this address."""

    def __init__(self, address: Address, timing: Timing | None = None) -> None:
        self.address, self.timing = address, timing or Timing.from_environment()
        self.patience = self.timing.outage  # seconds. A process that is told to stop lowers it
        # Connections come from a function, so that no URL inside SQLAlchemy or Optuna holds the password.
        self._url = "sqlite://" if address.path else "postgresql+psycopg://"
        self._options = {
            "creator": functools.partial(_connect, address, self.timing),
            "poolclass": sql.QueuePool,
            "pool_pre_ping": not address.path,
            "hide_parameters": True,
        }
        self.engine = sql.create_engine(self._url, **self._options)

    @classmethod
    def open(cls, address: Address, create: bool = False) -> "Database":
        """Check the storage at once. Without `create`, nothing is made or changed."""
        if address.path:
            _check_file(address.path, create)
        database = cls(address)
        try:
            if not database._has_our_tables() and create:
                database._create_tables()
        except (sql.exc.DBAPIError, OSError) as error:
            cause = address.scrub(getattr(error, "orig", error)).strip().splitlines()[0]
            raise InputError(f"Cannot use the storage {address}: {cause}. Check --storage.") from None
        return database

    @functools.cached_property
    def storage(self) -> optuna.storages.RDBStorage:
        """Optuna's own view of the database, for the dashboard and for users."""
        return optuna.storages.RDBStorage(self._url, self._options, skip_table_creation=True)

    def read(self, query: Callable[[sql.Connection], T]) -> T:
        """Run `query` on one consistent view."""
        return self._retry(query, None)

    def write(self, name: str, change: Callable[[sql.Connection], T]) -> T:
        """Run `change`, all or nothing, holding the lock of the study `name`.

        A connection can break after the commit and before its answer, so `change` must be safe to repeat.
        """
        return self._retry(change, name)

    def now(self, connection: sql.Connection) -> float:
        """The one clock that all workers share."""
        if self.address.path:
            return time.time()
        return float(connection.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp())").scalar_one())

    def close(self) -> None:
        self.engine.dispose()

    @contextlib.contextmanager
    def transaction(self, lock: str | None) -> Iterator[sql.Connection]:
        with self.engine.begin() as connection:
            if self.address.path:
                connection.exec_driver_sql("BEGIN" if lock is None else "BEGIN IMMEDIATE")
            elif lock is None:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            else:
                connection.execute(sql.select(sql.func.pg_advisory_xact_lock(zlib.crc32(lock.encode()))))
            yield connection

    def _retry(self, work: Callable[[sql.Connection], T], lock: str | None) -> T:
        away_since = None
        while True:
            try:
                with self.transaction(lock) as connection:
                    return work(connection)
            except sql.exc.DBAPIError as error:
                cause = self.address.scrub(error.orig).strip().partition("\n")[0]
                if not self._may_pass(error):
                    raise AutoMLError(f"The storage {self.address} failed: {cause}") from None
                away_since = away_since or time.monotonic()
                if (away := time.monotonic() - away_since) >= self.patience:
                    raise StorageUnavailable(
                        f"The storage {self.address} has been away for {away:.0f} s ({cause}). Everything that was "
                        "stored is safe: run the same command again when it is back."
                    ) from None
                time.sleep(min(1.0, 0.05 + away / 4))

    def _may_pass(self, error: sql.exc.DBAPIError) -> bool:
        if self.address.path:
            return getattr(error.orig, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
        return error.connection_invalidated or isinstance(error, sql.exc.OperationalError | sql.exc.InterfaceError)

    def _has_our_tables(self) -> bool:
        with self.engine.connect() as connection:
            if not sql.inspect(connection).has_table(schema.version.name):
                return False
            found = connection.scalar(sql.select(sql.func.max(schema.version.c.version)))
        check_format("database", found or 0)
        return found is not None

    def _create_tables(self) -> None:
        """The version is written last, so a start that was killed halfway is finished by the next."""
        with self._schema_lock():
            if self._has_our_tables():
                return
            if self.address.path:  # or a reader that stays, such as the dashboard, blocks every writer
                with self.engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            try:
                optuna.storages.RDBStorage(self._url, self._options).engine.dispose()
            except RuntimeError as error:
                raise InputError(f"{self.address} was made by another version of Optuna: {error}") from None
            with self.transaction("") as connection:
                schema.metadata.create_all(connection)
                connection.execute(schema.version.insert().values(version=FORMATS["database"]))

    @contextlib.contextmanager
    def _schema_lock(self) -> Iterator[None]:
        if self.address.path:
            with filelock.FileLock(f"{self.address.path}-lock"):
                yield
        else:
            with self.engine.begin() as connection:
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '5min'")
                connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
                yield


def _check_file(path: Path, create: bool) -> None:
    if path.is_dir():
        raise InputError(f"The storage {path} is a folder. Name a file in it, such as sqlite:///{path / 'automl.db'}.")
    if not create and not path.exists():
        raise InputError(f"There is no storage at {path}. Check --storage, or start a study with automl optimize.")
    if create:
        check_writable(path)
        path.parent.mkdir(parents=True, exist_ok=True)


def check_writable(path: Path, option: str = "--storage") -> None:
    """Refuse a file that could not be written, without making anything."""
    folder = next(parent for parent in path.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"Cannot write to {path}. Choose another place with {option}.")


def _connect(address: Address, timing: Timing) -> Any:
    if address.path:
        return sqlite3.connect(address.path, timeout=_BUSY_SECONDS, check_same_thread=False)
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
