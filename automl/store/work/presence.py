"""Which workers are alive: by their heartbeat, or at once by their process when it is on this machine."""

import contextlib
import functools
import hashlib
import os
import socket
import threading
import time
import uuid
from collections import Counter
from pathlib import Path
from typing import Any, Literal

import psutil
import sqlalchemy as sql

from automl.errors import AutoMLError
from automl.store import schema
from automl.store.database import Database
from automl.store.study import StoredStudy
from automl.store.work import queue

_workers = schema.workers

# A standing worker "finishes" a study by storing its final model. An `optimize` "commands" from its start to its end.
Role = Literal["trains", "finishes", "commands"]


class Crowded(Exception):
    """The study already has as many in this role as it may."""


class Presence:
    """A worker's row, kept fresh by a thread for as long as the `with` block lasts."""

    def __init__(self, study: StoredStudy, role: Role = "trains", most: int | None = None) -> None:
        self.study, self.worker = study, str(uuid.uuid4())
        self._role, self._most = role, most
        self._impatient = study.impatient()  # a beat that fails is followed by the next
        self._timing, self._ended = study.database.timing, threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)
        self._last_beat, self._steady_from = time.time(), 0.0

    def __enter__(self) -> Presence:
        self.study.write(self._arrive)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join(2)
        with contextlib.suppress(AutoMLError):  # the row of a silent worker is removed by the others
            self._impatient.write(self._leave)

    @property
    def is_steady(self) -> bool:
        """False just after an outage or a sleep, when the others have had no chance to beat either."""
        return time.time() >= self._steady_from

    def beat(self, connection: sql.Connection) -> None:
        self.study.database.lock(connection, self.worker)  # or both of its threads might add its row
        now = self.study.database.now(connection)
        if not connection.execute(_workers.update().where(self._own()).values(heartbeat=now)).rowcount:
            process = {"machine": _machine(), "pid": os.getpid(), "started": psutil.Process().create_time()}
            row = {"worker": self.worker, "study": self.study.key, "role": self._role, "heartbeat": now, **process}
            connection.execute(_workers.insert(), row)
        if time.time() - self._last_beat > self._timing.grace / 2:
            self._steady_from = time.time() + self._timing.grace / 2
        self._last_beat = time.time()

    def _arrive(self, connection: sql.Connection) -> None:
        rows = _live(self.study.database, connection, _workers.c.study == self.study.key)
        peers = sum(row.role == self._role and row.worker != self.worker for row in rows)
        if self._most and peers >= self._most:
            raise Crowded
        self.beat(connection)
        self._count_time(connection, was_trained=bool(peers))

    def _keep_beating(self) -> None:
        """Without the study's lock, behind which a live worker could fall silent."""

        def beat(connection: sql.Connection) -> None:
            if not self._ended.is_set():
                self.beat(connection)

        while not self._ended.wait(self._timing.heartbeat):
            with contextlib.suppress(AutoMLError):  # the worker meets the same error, and reports it
                self._impatient.write(beat, lock=self.worker)
                self._impatient.write(self._count_time, lock=self.worker)  # apart, since all wait for that one row

    def _leave(self, connection: sql.Connection) -> None:
        self.study.database.lock(connection, self.worker)  # after a beat that is under way
        self._count_time(connection)
        connection.execute(_workers.delete().where(self._own()))

    def _count_time(self, connection: sql.Connection, was_trained: bool = True) -> None:
        if self._role == "trains":
            queue.count_time(self.study, connection, was_trained)

    def _own(self) -> Any:
        return _workers.c.worker == self.worker


def live_workers(study: StoredStudy, connection: sql.Connection, trust_silence: bool = True) -> set[str]:
    """In any role."""
    return {row.worker for row in _live(study.database, connection, _workers.c.study == study.key, trust_silence)}


def count_workers(study: StoredStudy) -> int:
    """By their heartbeats alone, which is quick."""

    def count(connection: sql.Connection) -> int:
        is_fresh = _workers.c.heartbeat >= study.database.now(connection) - study.database.timing.grace
        return connection.execute(
            sql.select(sql.func.count()).where(_workers.c.study == study.key, is_fresh)
        ).scalar_one()

    return study.read(count)


def live_roles(database: Database, connection: sql.Connection, keys: list[str]) -> dict[str, Counter[Role]]:
    """For each of these studies, how many are alive in each role."""
    roles: dict[str, Counter[Role]] = {key: Counter() for key in keys}
    for row in _live(database, connection, _workers.c.study.in_(keys)) if keys else ():
        roles[row.study][row.role] += 1
    return roles


def _live(database: Database, connection: sql.Connection, condition: Any, trust_silence: bool = True) -> list[Any]:
    oldest = database.now(connection) - database.timing.grace
    rows = connection.execute(_workers.select().where(condition))
    return [row for row in rows if (row.heartbeat >= oldest or not trust_silence) and not _has_ended(row)]


def _has_ended(worker: Any) -> bool:
    if worker.machine != _machine():
        return False
    try:
        process = psutil.Process(worker.pid)
        return process.status() == psutil.STATUS_ZOMBIE or abs(process.create_time() - worker.started) > 2
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


@functools.cache
def _machine() -> str:
    """The same for exactly those processes that can see one another's process ids."""
    marks = [socket.gethostname()]
    try:
        marks += [Path("/proc/sys/kernel/random/boot_id").read_text(), str(Path("/proc/self/ns/pid").readlink())]
    except OSError:
        marks.append(str(uuid.getnode()))
    return hashlib.sha256("\n".join(marks).encode()).hexdigest()[:32]
