"""Write a result file whole, so that a failure never leaves half of one or spoils the one before."""

import uuid
from pathlib import Path

from automl.errors import InputError


def write_whole(path: Path, text: str) -> None:
    partial = path.resolve().with_name(f".{uuid.uuid4().hex}.partial")
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
            path.write_text(text, "utf-8", newline="")
            return
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_text(text, "utf-8", "backslashreplace", newline="")
            partial.replace(path.resolve())
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another --output.") from None


def check_spares(output: Path | None, *precious: str | Path | None) -> None:
    """Refuse to write a result over an input or the storage."""
    for path in map(Path, filter(None, precious)):
        if output and output.exists() and path.exists() and output.samefile(path):
            raise InputError(f"--output {output} would overwrite an input. Choose another file.")
