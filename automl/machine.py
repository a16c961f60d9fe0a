"""This machine's cores and memory: how many workers it can hold, and work on all cores."""

import contextlib
import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

_WORKER_BYTES = 700 * 2**20
_GROUPS, _MEMBERSHIPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


class Slot(NamedTuple):
    """One worker's share."""

    threads: int
    gpu: str | None


def slots(wanted: int | None, trials: int | None, gpus: list[str]) -> list[Slot]:
    import psutil  # which an environment that only predicts does without

    memory = min(psutil.virtual_memory().available, memory_limit())
    usual = len(gpus) or max(1, min(usable_cores(), int(memory // _WORKER_BYTES) - 1))
    count = wanted or min(usual, trials or usual)
    return [Slot(max(1, usable_cores() // count), gpus[i % len(gpus)] if gpus else None) for i in range(count)]


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [_ratio(folder, "cpu.max") for folder in _groups("")]
    quotas += [_ratio(folder, "cpu.cfs_quota_us", "cpu.cfs_period_us") for folder in _groups("cpu")]
    return max(1, math.ceil(min([cores, *quotas])))


@contextlib.contextmanager
def on_all_cores[Outcome](work: Callable[[Any], Outcome], tasks: Sequence[Any]) -> Iterator[Iterator[Outcome]]:
    if len(tasks) < 2:  # starting a thread takes longer than predicting a row
        yield map(work, tasks)
        return
    threads = ThreadPoolExecutor(usable_cores())
    try:
        yield threads.map(work, tasks)
    finally:
        threads.shutdown(cancel_futures=True)


def memory_limit() -> float:
    limits = [_ratio(folder, "memory.max") for folder in _groups("")]
    return min([math.inf, *limits, *(_ratio(folder, "memory.limit_in_bytes") for folder in _groups("memory"))])


def visible_gpus() -> list[str]:
    """Found without TensorFlow, which may yet be unable to use them."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is not None:
        return [name for name in listed.split(",") if name and name != "-1"]
    return [str(index) for index, _ in enumerate(Path("/dev").glob("nvidia[0-9]*"))]


def _groups(controller: str) -> Iterator[Path]:
    """This process's control group and those above it, whose limits hold too. Version 2 has no controller's name."""
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            yield from (_GROUPS / controller / folder for folder in (own, *own.parents))


def _ratio(folder: Path, *files: str) -> float:
    """A limit: bytes, or a quota over its period."""
    try:
        limit, period, *_ = [*" ".join((folder / name).read_text() for name in files).split(), "1"]
        return float(limit) / float(period) if float(limit) > 0 else math.inf
    except OSError, ValueError:  # no such limit, or "max"
        return math.inf
