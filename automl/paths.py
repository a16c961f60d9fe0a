"""Paths as users give them."""

import os
from pathlib import Path

from automl.errors import InputError, some

_LONGEST_NAME, _LONGEST_PATH = 255, 4000  # bytes


def given_path(given: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder. A name such as `~$book.xlsx` stays as it is."""
    path = Path(os.path.expanduser(given))  # noqa: PTH111, which raises for such a name
    written = os.fsencode(path)
    if b"\0" in written or len(written) > _LONGEST_PATH or max(map(len, written.split(b"/"))) > _LONGEST_NAME:
        raise InputError(f"{some([given])} cannot be a path: it is too long, or holds a null character. Correct it.")
    return path
