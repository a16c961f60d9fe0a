"""Downloads and decoded images on disk. Processes map them into memory, and so share one copy."""

import contextlib
import functools
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Protocol

import numpy as np

from automl.errors import InputError


class Watcher(Protocol):
    """Hears of the one-off work that fills the cache."""

    def filling(self, kind: str) -> contextlib.AbstractContextManager[None]: ...

    def filled(self, done: int, total: int) -> None: ...


_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextlib.contextmanager
def watched(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def filling(kind: str) -> contextlib.AbstractContextManager[None]:
    watcher = _watcher.get()
    return watcher.filling(kind) if watcher else contextlib.nullcontext()


def report_progress(done: int, total: int) -> None:
    if watcher := _watcher.get():
        watcher.filled(done, total)


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "automl"
    return Path(os.environ.get("AUTOML_CACHE") or default).absolute()


def cached(kind: str, key: object, fill: Callable[[Path], None]) -> Path:
    """The folder for this key. The first caller fills it, all or nothing, while others wait."""
    digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:20]
    folder = cache_folder() / f"{kind}-{digest}"
    if not folder.exists():
        with filling(kind):
            _fill_once(folder, fill)
    return folder


def _fill_once(folder: Path, fill: Callable[[Path], None]) -> None:
    import filelock  # which an environment that only predicts does without

    try:
        folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        lock = filelock.FileLock(folder.with_suffix(".lock")).acquire()
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder.parent}: {error.strerror}. Set AUTOML_CACHE to another folder."
        ) from None
    with lock:
        for abandoned in folder.parent.glob(f"{folder.name}.*.partial"):
            shutil.rmtree(abandoned, ignore_errors=True)
        if not folder.exists():
            # A name of its own, because the child of a killed command may still be writing.
            partial = Path(tempfile.mkdtemp(".partial", f"{folder.name}.", folder.parent))
            try:
                fill(partial)
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)


def mapped(path: Path) -> np.ndarray:
    """Copy-on-write, because TensorFlow borrows only memory that is writable. Nothing writes to it."""
    return np.load(path, mmap_mode="c")


def new_mapped(path: Path, shape: tuple[int, ...]) -> np.memmap:
    """Bytes to fill. Their room is taken at once, because writing to a map on a full disk kills the process."""
    array = np.lib.format.open_memmap(path, "w+", np.uint8, shape)
    if hasattr(os, "posix_fallocate"):
        with path.open("r+b") as file:
            os.posix_fallocate(file.fileno(), 0, path.stat().st_size)
    return array


def file_stamp(path: Path) -> tuple[str, int, int] | None:
    """What tells a file from its earlier contents."""
    try:
        status = path.stat()
    except OSError:
        return None
    return str(path.absolute()), status.st_size, status.st_mtime_ns


def file_digest(path: Path) -> str:
    """The SHA-256 of its contents, read once as long as it does not change."""
    return _digest(path, file_stamp(path))


@functools.lru_cache(2**17)
def _digest(path: Path, stamp: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
