"""Find image files: below a folder, in a folder per class, or listed in a table."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from automl.data.read.cells import MISSING, strings, text
from automl.data.read.table import Table
from automl.errors import InputError
from automl.paths import entries, is_there, unreadable

SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".avif")


def files_below(folder: Path) -> list[Path]:
    """The images below a folder, in an order that is the same on every machine."""
    found = []
    for parent, folders, names in os.walk(folder, onerror=_refuse):
        folders[:] = [name for name in folders if not _is_stray(name)]
        found += [Path(parent, name) for name in names if name.lower().endswith(SUFFIXES) and not _is_stray(name)]
    return sorted(found, key=lambda path: path.parts)


def subfolders(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if not _is_stray(path.name) and is_there(path) and path.is_dir()]


def labelled_files(folder: Path) -> list[tuple[Path, str]]:
    """The images of a folder per class, each with its class."""
    pairs = [(path, printable(child.name).strip()) for child in subfolders(folder) for path in files_below(child)]
    if not pairs:
        raise InputError(f"{folder} has no subfolders with images. Give a folder for each class, or a table file.")
    return pairs


def path_columns(table: Table, besides: Sequence[str] = ()) -> Iterator[str]:
    """Those that hold names of image files. With many blanks, the files must be there."""
    for name, cells in table.frame.items():
        if name not in besides and (isinstance(cells.dtype, pd.StringDtype) or cells.dtype == object):
            first = [cell.lower() for cell in strings(cells[:200]).to_pylist()]
            named, filled = sum(cell.endswith(SUFFIXES) for cell in first), sum(cell not in MISSING for cell in first)
            if named > 0.8 * len(first) or (named > 0.8 * filled and lists_files(table, str(name))):
                yield str(name)


def path_column(table: Table, besides: Sequence[str] = ()) -> str | None:
    return next(path_columns(table, besides), None)


def listed_files(table: Table, name: str) -> list[Path]:
    """A column's paths, which start from the table's own folder."""
    return [table.folder / cell.replace("\\", "/") for cell in text(table.frame[name])]


def lists_files(table: Table, name: str) -> bool:
    """Whether some of the files are there. Else it is an ordinary table that happens to mention pictures."""
    return any(map(os.path.isfile, listed_files(table.rows(np.arange(min(200, len(table.frame)))), name)))


def printable(name: str | Path) -> str:
    """A file's name as text, with `\\xe9` for a byte that is not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _is_stray(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir", "lost+found")


def _refuse(error: OSError) -> None:
    """`os.walk` would leave the folder out in silence."""
    raise unreadable(error.filename, error) from None
