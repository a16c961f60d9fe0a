"""Transactions on SQLite or Postgres that outlast an outage, in tables of the present version."""

import atexit
import contextlib
import copy
import functools
import time
import weakref
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import filelock
import optuna
import sqlalchemy as sql

from automl import migrations
from automl.errors import AutoMLError, DiskFull, InputError, StorageUnavailable
from automl.store import connections, schema
from automl.store.address import Address
from automl.store.timing import Timing

_SCHEMA_LOCK = 2**40  # apart from every study's lock
_NO_STUDY = ""  # the name whose lock guards our tables themselves
_STOPPING_PATIENCE = 1  # second

_engines: weakref.WeakSet[sql.Engine] = weakref.WeakSet()


@atexit.register
def close_all() -> None:
    """The last connection to close moves what is left of SQLite's log into its file, and removes the log."""
    for engine in list(_engines):
        engine.dispose()


class Database:
    """Use `Database.open`, unless another process has already opened this address and written to it.

    It waits out an outage as `timing` says, and only briefly once `is_stopping()`.
    """

    def __init__(
        self, address: Address, timing: Timing | None = None, is_stopping: Callable[[], bool] = lambda: False
    ) -> None:
        self.address, self.timing = address, timing or Timing.from_environment()
        self._patience, self._is_stopping = self.timing.outage, is_stopping
        self._is_outdated = False
        # Connections come from a function, so that no URL inside SQLAlchemy or Optuna holds the password.
        self._url = "sqlite://" if address.path else "postgresql+psycopg://"
        # A connection to a read-only file sees no later change, so none is kept.
        is_read_only = address.path and not connections.is_writable(address.path)
        self._options = {
            "creator": functools.partial(connections.connect, address, self.timing),
            "poolclass": sql.NullPool if is_read_only else sql.QueuePool,
            "pool_pre_ping": not address.path,
            "hide_parameters": True,
        }
        self.engine = sql.create_engine(self._url, **self._options)
        _engines.add(self.engine)

    @classmethod
    def open(cls, address: Address, create: bool = False) -> Database:
        """Check the storage at once. Without `create`, nothing is made or changed."""
        if address.path:
            connections.check_file(address.path, create)
        database = cls(address)
        try:
            if database._stored_version() is None and create:
                database._create_tables()
            database._is_outdated = database._stored_version() not in (None, migrations.version("database"))
        except (sql.exc.DBAPIError, OSError) as error:
            if isinstance(error, sql.exc.DBAPIError) and connections.is_full(error):
                raise DiskFull(f"the storage {address}") from None
            cause = address.scrub(getattr(error, "orig", error)).strip().splitlines()[0]
            raise InputError(f"Cannot use the storage {address}: {cause}. Check --storage.") from None
        return database

    def impatient(self) -> Database:
        """The same connections, for work that should fail at once in an outage."""
        database = copy.copy(self)
        database._patience = 0
        return database

    @functools.cached_property
    def storage(self) -> optuna.storages.RDBStorage:
        """Optuna's own view of the database, for the dashboard and for users."""
        storage = optuna.storages.RDBStorage(self._url, self._options, skip_table_creation=True)
        _engines.add(storage.engine)
        return storage

    def read[T](self, query: Callable[[sql.Connection], T]) -> T:
        """Run `query` on one consistent view."""
        return self._retry(query, None)

    def write[T](self, name: str, change: Callable[[sql.Connection], T]) -> T:
        """Run `change`, all or nothing, holding the lock `name`, such as a study's.

        A connection can break after the commit and before its answer, so `change` must be safe to repeat.
        """
        if self.address.path:
            connections.check_writable(self.address.path)
        if self._is_outdated:
            self._retry(_upgrade, _NO_STUDY)
            self._is_outdated = False
        return self._retry(change, name)

    def lock(self, connection: sql.Connection, name: str) -> None:
        """To the end of a writing transaction. SQLite has only one lock, which that holds already."""
        if not self.address.path:
            connection.execute(sql.select(sql.func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))

    def now(self, connection: sql.Connection) -> float:
        """The one clock that all workers share."""
        if self.address.path:
            return time.time()
        return float(connection.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp())").scalar_one())

    def compact(self) -> None:
        """Rewrite a SQLite file without its free pages, and empty its log. Both can hold what was deleted."""
        if self.address.path:
            try:
                with self.engine.connect() as connection:
                    connection.exec_driver_sql("VACUUM")
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
            except sql.exc.DBAPIError as error:
                raise AutoMLError(
                    f"It is deleted, but {self.address} could not be rewritten without its last traces: {error.orig}. "
                    "Run VACUUM on it."
                ) from None

    def close(self) -> None:
        self.engine.dispose()

    @contextlib.contextmanager
    def transaction(self, lock: str | None) -> Iterator[sql.Connection]:
        settings = connections.server_settings(self.timing)
        with self.engine.begin() as connection:
            if self.address.path:
                connection.exec_driver_sql("BEGIN" if lock is None else "BEGIN IMMEDIATE")
            elif lock is None:
                connection.exec_driver_sql(f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; {settings}")
            else:
                connection.exec_driver_sql(settings)
                self.lock(connection, lock)
            yield connection

    def _retry[T](self, work: Callable[[sql.Connection], T], lock: str | None) -> T:
        away_since = None
        while True:
            try:
                with self.transaction(lock) as connection:
                    return work(connection)
            except sql.exc.DBAPIError as error:
                if connections.is_full(error):
                    raise DiskFull(f"the storage {self.address}") from None
                cause = self.address.scrub(error.orig).strip().partition("\n")[0]
                if not connections.may_pass(error):
                    raise AutoMLError(f"The storage {self.address} failed: {cause}") from None
                away_since = away_since or time.monotonic()
                away = time.monotonic() - away_since
                if away >= self._patience or (away >= _STOPPING_PATIENCE and self._is_stopping()):
                    raise StorageUnavailable(
                        f"The storage {self.address} has been away for {away:.0f} s ({cause}). Everything that was "
                        "stored is safe: run the same command again when it is back."
                    ) from None
                time.sleep(min(1.0, 0.05 + away / 4))

    def _stored_version(self) -> int | None:
        with self.engine.connect() as connection:
            return _version(connection) if sql.inspect(connection).has_table(schema.version.name) else None

    def _create_tables(self) -> None:
        """The version is written last, so a start that was killed halfway is finished by the next."""
        with self._schema_lock():
            if self._stored_version() is not None:
                return
            if self.address.path:  # or a reader that stays, such as the dashboard, blocks every writer
                with self.engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            try:
                optuna.storages.RDBStorage(self._url, self._options).engine.dispose()
            except RuntimeError as error:
                raise InputError(f"{self.address} was made by another version of Optuna: {error}") from None
            with self.transaction(_NO_STUDY) as connection:
                schema.metadata.create_all(connection)
                connection.execute(schema.version.insert().values(version=migrations.version("database")))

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


def _version(connection: sql.Connection) -> int | None:
    found = connection.scalar(sql.select(sql.func.max(schema.version.c.version)))
    migrations.check_version("database", found or 0)
    return found


def _upgrade(connection: sql.Connection) -> None:
    """In one transaction, under a lock. Of several processes, all but the first find nothing left to do."""

    def execute(statement: str, **values: Any) -> Sequence[Any]:
        result = connection.execute(sql.text(statement), values)
        return result.all() if result.returns_rows else []

    found, present = _version(connection), migrations.version("database")
    if found and found < present:
        migrations.upgrade("database", found, execute)
        connection.execute(schema.version.insert().values(version=present))
