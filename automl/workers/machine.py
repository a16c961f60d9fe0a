"""How many workers this machine can hold."""

import math
import os
from pathlib import Path

import psutil

_WORKER_BYTES = 700 * 2**20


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
