"""The parent's side of the launcher process, and how many workers this machine can hold."""

import contextlib
import math
import os
import pickle
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from automl.errors import AutoMLError

if TYPE_CHECKING:
    from automl.data.dataset import TestSet
    from automl.search.job import Job

_WORKER_BYTES = 700 * 2**20
# Ctrl-C reaches the whole process group, and the parent passes it on as SIGTERM.
# A fifth of the start-up would go to the optional packages that Keras imports where it finds them, and to
# collecting garbage among TensorFlow's objects.
_START = """import gc, os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = sys.argv[1:]
gc.disable()
unused = dict.fromkeys(["matplotlib", "scipy.signal", "sklearn"])
sys.modules.update(unused)
import automl.networks.runtime
for name in unused:
    del sys.modules[name]
from automl.search.launcher import main
main()
os._exit(0)"""


@dataclass(frozen=True)
class Order:
    job: "Job"
    test: "TestSet"
    workers: int  # 0 only stores the final model
    cluster: str | None


class Launcher:
    """Start it early: it takes seconds to import TensorFlow."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-c", _START, *map(os.path.abspath, sys.path)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, order: Order) -> None:
        from automl.search import transfer

        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # `outcome` tells that it died
            transfer.send(order, self._process.stdin)

    def has_ended(self, wait: float) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(wait)
        return self._process.returncode is not None

    def succeeded(self) -> bool:
        """False when it was killed. Raises the error that ended the run."""
        assert self._process.stdout
        if self._process.returncode < 0:
            return False
        if self._process.returncode:
            raise AutoMLError("The training process could not start. Its own message stands above.")
        if error := pickle.load(self._process.stdout):
            raise error
        return True

    def stop(self, patience: float) -> None:
        """Let workers save their checkpoints, for at most `patience` seconds."""
        try:
            self._process.send_signal(signal.SIGTERM)
            self.has_ended(patience)
        finally:
            self._process.kill()
            self._process.wait()
            for pipe in filter(None, (self._process.stdin, self._process.stdout)):
                with contextlib.suppress(BrokenPipeError):
                    pipe.close()


def default_workers() -> int:
    memory = min(psutil.virtual_memory().available, _control_group_limit("memory.max"))
    return len(visible_gpus()) or max(1, min(usable_cores(), int(memory // _WORKER_BYTES) - 1))


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, math.ceil(min(cores, _control_group_limit("cpu.max"))))


def visible_gpus() -> list[str]:
    """Found without TensorFlow, which must not start before the workers are forked."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is not None:
        return [name for name in listed.split(",") if name and name != "-1"]
    return [str(index) for index, _ in enumerate(Path("/dev").glob("nvidia[0-9]*"))]


def _control_group_limit(name: str) -> float:
    """A container's limit: bytes, or a quota and its period."""
    try:
        limit, period, *_ = [*Path("/sys/fs/cgroup", name).read_text().split(), "1"]
        return float(limit) / float(period)
    except (OSError, ValueError):  # no such limit, or "max"
        return math.inf
