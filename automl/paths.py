"""Paths as users give them."""

import contextlib
import os
from pathlib import Path

from automl.errors import InputError, some

_LONGEST_NAME, _LONGEST_PATH = 255, 4000  # bytes


def given_path(given: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder. A name such as `~$book.xlsx` stays as it is."""
    with contextlib.suppress(ValueError):  # characters that no file's name can have
        path = Path(os.path.expanduser(given))  # noqa: PTH111, which raises for such a name
        written = os.fsencode(path)
        longest_name = max(map(len, written.split(b"/")))
        if b"\0" not in written and len(written) <= _LONGEST_PATH and longest_name <= _LONGEST_NAME:
            return path
    raise InputError(f"{some([given])} cannot be a path: it is too long, or has an impossible character. Correct it.")


def unreadable(path: str | Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror}. Check its permissions, and those of its folders.")


def is_there(path: Path) -> bool:
    """Raises for a path that we may not look at, of which `Path.exists` says that it is missing."""
    try:
        path.stat()
    except PermissionError as error:
        raise unreadable(path, error) from None
    except OSError:
        return False
    return True


def entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except PermissionError as error:
        raise unreadable(folder, error) from None
