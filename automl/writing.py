"""Write a result file whole, so that a failure never leaves half of one or spoils the one before."""

import contextlib
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from automl.errors import InputError

_BESIDE_A_DATABASE = re.compile(r"-(wal|shm|journal|lock)$")
_IN_AN_EXPORT = re.compile(r"model\.json|README\.md|.*\.keras|savedmodel")
_NO_RESULT = re.compile(r"\.(toml|py|png|jpe?g|jfif|bmp|gif|tiff?|webp|ppm|pgm|avif|parquet)", re.IGNORECASE)


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[IO[str]]:
    """The file gets what was written only if the block ends well. It keeps its mode and its owner."""
    destination = path.resolve()
    partial = destination.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
            with path.open("w", encoding="utf-8", newline="") as stream, spooled(stream) as file:
                yield file
            return
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.touch(0o600 if destination.exists() else 0o666)
            with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                yield file
            take_permissions(partial, destination)
            partial.replace(destination)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another --output.") from None


@contextlib.contextmanager
def spooled(stream: IO[str]) -> Iterator[IO[str]]:
    """The stream gets what was written only if the block ends well."""
    with tempfile.SpooledTemporaryFile(2**20, "w+", encoding="utf-8", errors="backslashreplace", newline="") as file:
        yield file
        file.seek(0)
        shutil.copyfileobj(file, stream)


def take_permissions(new: Path, old: Path) -> None:
    if old.exists():
        with contextlib.suppress(PermissionError):
            os.chown(new, old.stat().st_uid, old.stat().st_gid)
        shutil.copymode(old, new)


def check_spares(output: Path | None, *inputs: str | Path | None) -> None:
    """Refuse to write a result over an input, or over any of our own files."""
    if output is None:
        return
    for path in map(Path, filter(None, inputs)):
        if output.exists() and path.exists() and output.samefile(path):
            raise InputError(f"--output {output} would overwrite an input. Choose another file.")
    if what := _precious(output.resolve()):
        raise InputError(f"--output {output} would overwrite {what}. Choose another file.")


def _precious(path: Path) -> str:
    if _is_database(path.with_name(_BESIDE_A_DATABASE.sub("", path.name))):
        return "a part of a database"
    for part in (path, *path.parents):
        if _IN_AN_EXPORT.fullmatch(part.name) and b'"automl_export"' in _head(part.with_name("model.json")):
            return "a part of an export"
    return "an image, a table or a study file" if path.is_file() and _NO_RESULT.fullmatch(path.suffix) else ""


def _is_database(path: Path) -> bool:
    """One with a log may be open in this process, where closing the file would drop SQLite's locks on it."""
    return Path(f"{path}-wal").exists() or _head(path).startswith(b"SQLite format 3")


def _head(path: Path) -> bytes:
    if not path.is_file() or not os.access(path, os.R_OK):
        return b""
    with path.open("rb") as file:
        return file.read(100)
