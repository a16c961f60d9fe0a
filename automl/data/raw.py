"""Data as it was given, before it is understood: a table, image files, or images in memory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from automl.data import image_files
from automl.data.files import read_table
from automl.data.table import Table, table_of
from automl.errors import InputError
from automl.spec.options import Settings

LABEL = "label"  # the target's name where the data gives it none


@dataclass(frozen=True)
class Raw:
    """A table, and for images the file or the pixels of each of its rows."""

    table: Table
    target: str | None = None  # where the data itself says which column that is
    files: list[Path] | None = None
    pixels: np.ndarray | None = None
    path_column: str | None = None
    labels_are_classes: bool = False

    @property
    def is_image(self) -> bool:
        return self.files is not None or self.pixels is not None

    def rows(self, keep: np.ndarray) -> "Raw":
        if keep.all():
            return self
        files = self.files and [path for path, kept in zip(self.files, keep, strict=True) if kept]
        pixels = None if self.pixels is None else self.pixels[keep]
        return Raw(self.table.rows(keep), self.target, files, pixels, self.path_column, self.labels_are_classes)


def of_images(name: str, labels: Any, files: list[Path] | None = None, pixels: np.ndarray | None = None) -> Raw:
    table = table_of(pd.DataFrame({LABEL: labels}), name)
    return Raw(table, LABEL, files, pixels, labels_are_classes=True)


def read_raw(given: Any, settings: Settings, encoding: str | None = None) -> tuple[Raw, Raw | None]:
    """What `--data` or `data=` names, and its own test part if it has one."""
    if isinstance(given, str | Path):
        path = Path(given).expanduser()
        if path.is_dir():
            return _of_folder(path)
        return _of_table(read_table(path, encoding), path.parent, settings), None
    if isinstance(given, pd.DataFrame):
        return _of_table(table_of(given), Path(), settings), None
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise InputError(
            f"The data must be a path, a DataFrame, (X, y) or ((X, y), (X_test, y_test)), not {type(given).__name__}."
        )
    if all(isinstance(part, tuple) and len(part) == 2 for part in given):
        return _of_arrays(*given[0]), _of_arrays(*given[1])
    return _of_arrays(*given), None


def frame_of(rows: Any) -> pd.DataFrame:
    """A matrix as a table with the columns x0, x1, and so on."""
    if isinstance(rows, pd.DataFrame):
        return rows
    matrix = np.asarray(rows)
    if matrix.ndim != 2:
        raise InputError(f"A table needs rows and columns, and this array has the shape {matrix.shape}.")
    return pd.DataFrame(matrix).add_prefix("x").infer_objects()


def pixels_of(array: Any) -> np.ndarray:
    """(images, height, width, channels), as bytes or float32."""
    pixels = np.asanyarray(array)
    if pixels.ndim not in (3, 4) or pixels.dtype.kind not in "uifb":
        raise InputError(f"Images must be numbers of shape (images, height, width[, channels]), not {pixels.shape}.")
    if pixels.dtype != np.uint8:
        pixels = pixels.astype(np.float32)
        if not np.isfinite(pixels).all():
            raise InputError("The images hold NaN or infinite values. Replace them.")
    return pixels[..., None] if pixels.ndim == 3 else pixels


def _of_folder(folder: Path) -> tuple[Raw, Raw | None]:
    def read(part: Path) -> Raw:
        files, labels = image_files.labelled_files(part)
        return of_images(str(part), labels, files)

    parts = {child.name.lower(): child for child in image_files.subfolders(folder)}
    train, test = (parts.get(name) or parts.get(f"{name}ing") for name in ("train", "test"))
    if train is None or not any(map(image_files.files_below, image_files.subfolders(train))):  # a class of trains
        return read(folder), None
    validation = next((parts[name] for name in ("val", "valid", "validation") if name in parts), None)
    if test is None or validation is None:
        held = test or validation
        return read(train), read(held) if held else None
    (files, labels), (more_files, more_labels) = (
        image_files.labelled_files(train),
        image_files.labelled_files(validation),
    )
    return of_images(str(train), [*labels, *more_labels], files + more_files), read(test)


def _of_table(table: Table, folder: Path, settings: Settings) -> Raw:
    named = [name for wanted in (*settings.drop, *settings.categorical) if (name := table.find(wanted))]
    column = image_files.path_column(table, named)
    if column is None:
        return Raw(table)
    files = image_files.listed_files(table, column, folder)
    if table.frame.shape[1] > 4 and not any(path.is_file() for path in files[:200]):
        return Raw(table)  # an ordinary table that happens to mention pictures
    others = table.frame.columns.drop(column)
    return Raw(table, others[0] if len(others) == 1 else None, files, path_column=column)


def _of_arrays(inputs: Any, answers: Any) -> Raw:
    answers = np.asarray(answers)
    answers = answers[:, 0] if answers.shape[1:] == (1,) else answers
    if answers.ndim != 1 or len(answers) != len(inputs):
        raise InputError(
            f"y must have one value for each of the {len(inputs):,} rows, and has the shape {answers.shape}."
        )
    if np.ndim(inputs) > 2:
        return Raw(table_of(pd.DataFrame({LABEL: answers})), LABEL, pixels=pixels_of(inputs))
    frame, name = frame_of(inputs), LABEL
    while name in frame.columns:
        name += "'"
    return Raw(table_of(frame.assign(**{name: answers})), name)
