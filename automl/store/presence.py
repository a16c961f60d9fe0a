"""Which workers are alive: by their heartbeat, or at once by their process when it is on this machine."""

import contextlib
import functools
import hashlib
import os
import socket
import threading
import time
import uuid
from pathlib import Path
from typing import Any

import psutil
import sqlalchemy as sql

from automl.errors import AutoMLError
from automl.store import schema
from automl.store.study import StoredStudy

_workers = schema.workers


class Presence:
    """A worker's row, kept fresh by a thread for as long as the `with` block lasts."""

    def __init__(self, study: StoredStudy) -> None:
        self.study, self.worker = study, str(uuid.uuid4())
        self._impatient = study.impatient()  # a beat that fails is followed by the next
        self._timing, self._ended = study.database.timing, threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)
        self._last_beat, self._steady_from = time.time(), 0.0

    def __enter__(self) -> "Presence":
        self.study.write(self.beat)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join(2)
        with contextlib.suppress(AutoMLError):  # the row of a silent worker is removed by the others
            self._impatient.write(lambda connection: connection.execute(_workers.delete().where(self._own())))

    @property
    def is_steady(self) -> bool:
        """False just after an outage or a sleep, when the others have had no chance to beat either."""
        return time.time() >= self._steady_from

    def beat(self, connection: sql.Connection) -> None:
        now = self.study.database.now(connection)
        if not connection.execute(_workers.update().where(self._own()).values(heartbeat=now)).rowcount:
            process = {"machine": _machine(), "pid": os.getpid(), "started": psutil.Process().create_time()}
            connection.execute(
                _workers.insert().values(worker=self.worker, study=self.study.key, heartbeat=now, **process)
            )
        if time.time() - self._last_beat > self._timing.grace / 2:
            self._steady_from = time.time() + self._timing.grace / 2
        self._last_beat = time.time()

    def _keep_beating(self) -> None:
        while not self._ended.wait(self._timing.heartbeat):
            with contextlib.suppress(AutoMLError):  # the worker meets the same error, and reports it
                self._impatient.write(lambda connection: None if self._ended.is_set() else self.beat(connection))

    def _own(self) -> Any:
        return _workers.c.worker == self.worker


def live_workers(study: StoredStudy, connection: sql.Connection, trust_silence: bool = True) -> set[str]:
    oldest = study.database.now(connection) - study.database.timing.grace
    rows = connection.execute(_workers.select().where(_workers.c.study == study.key))
    return {row.worker for row in rows if (row.heartbeat >= oldest or not trust_silence) and not _has_ended(row)}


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
