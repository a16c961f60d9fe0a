"""Data as it was given, before it is understood: a table, image files, or images in memory."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from automl.data.read import image_files, sparse_rows
from automl.data.read.formats import parquet
from automl.data.read.formats.files import read_table
from automl.data.read.table import Table, check_size, table_of
from automl.errors import InputError
from automl.paths import given_path
from automl.spec.choices import InputName
from automl.spec.contents import Embedding
from automl.spec.definition import Reading
from automl.spec.settings import Settings

LABEL = "label"  # the target's name where the data gives it none
GROUPS, WEIGHTS = "(groups)", "(weights)"  # of columns that came as arrays, beside the data
SPARSE = "x0 to x"  # starts the name of a sparse matrix's one column
_DENSE_COLUMNS = 256  # up to which a sparse matrix is an ordinary table


@dataclass(frozen=True)
class Raw:
    """A table, and for images the file or the pixels of each of its rows."""

    table: Table
    target: str | None = None  # where the data itself says which column that is
    files: list[Path] | None = None
    pixels: np.ndarray | None = None
    path_column: str | None = None
    labels_are_classes: bool = False
    taken_as: InputName | None = None  # where images are not to be learned from as pixels
    embedding: Embedding | None = None  # when they are taken as features

    @property
    def kind(self) -> InputName:
        return self.taken_as or ("pixels" if self.has_images else "rows")

    @property
    def has_images(self) -> bool:
        return self.files is not None or self.pixels is not None

    def rows(self, chosen: np.ndarray) -> Raw:
        """`chosen` is in ascending order."""
        if len(chosen) == len(self.table.frame):
            return self
        files = None if self.files is None else [self.files[row] for row in chosen]
        pixels = None if self.pixels is None else self.pixels[chosen]
        return replace(self, table=self.table.rows(chosen), files=files, pixels=pixels)


class WithColumns(NamedTuple):
    """Data in memory, and more columns for it."""

    data: Any
    columns: dict[str, Any]


def of_images(name: str, labels: Any, files: list[Path] | None = None, pixels: np.ndarray | None = None) -> Raw:
    table = table_of(pd.DataFrame({LABEL: labels}), name)
    return Raw(table, LABEL, files, pixels, labels_are_classes=True)


def read_raw(given: Any, encoding: str | None = None, reading: Reading | None = None) -> list[Raw]:
    """What `--data` or `data=` names, and then its own test part if it has one."""
    if isinstance(given, WithColumns):
        data, *test = read_raw(given.data, encoding, reading)
        return [_with_columns(data, given.columns), *test]
    if isinstance(given, str | Path):
        path = given_path(given)
        if path.is_dir() and not parquet.holds(path):
            return _of_folder(path)
        return [Raw(replace(read_table(path, encoding, reading), folder=path.parent))]
    if isinstance(given, pd.DataFrame):
        return [Raw(table_of(given))]
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise InputError(
            f"The data must be a path, a DataFrame, (X, y) or ((X, y), (X_test, y_test)), not {type(given).__name__}."
        )
    if all(isinstance(part, tuple) and len(part) == 2 for part in given):
        return [_of_arrays(*part) for part in given]
    return [_of_arrays(*given)]


def with_listed_images(raw: Raw, settings: Settings) -> Raw:
    """A table that seems to list image files, as those images. Anything else as it is."""
    table = raw.table
    named = [name for wanted in (*settings.drop, *settings.categorical, *settings.text) if (name := table.find(wanted))]
    column = None if raw.has_images else image_files.path_column(table, [*named, raw.target or ""])
    if column is None:
        return raw
    if (raw.target or table.frame.shape[1] > 4) and not image_files.lists_files(table, column):
        return raw
    files, others = image_files.listed_files(table, column), table.frame.columns.drop(column)
    return replace(raw, target=others[0] if len(others) == 1 else raw.target, files=files, path_column=column)


def index_of(given: Any) -> pd.Index | None:
    """That of the DataFrame, or of the X, that came as data."""
    while isinstance(given, tuple | list) and len(given) == 2:
        given = given[0]
    return given.index if isinstance(given, pd.DataFrame | pd.Series) else None


def are_texts(rows: Any) -> bool:
    """Whether it is a list, an array or a Series of strings."""
    is_flat = isinstance(rows, list) or (isinstance(rows, np.ndarray | pd.Series) and rows.ndim == 1)
    return is_flat and pd.api.types.infer_dtype(rows, skipna=True) == "string"


def frame_of(rows: Any, as_sparse: bool | None = None) -> pd.DataFrame:
    """A matrix as a table with the columns x0, x1, and so on. A wide sparse one stays sparse, in a single column."""
    if isinstance(rows, pd.DataFrame):
        return rows
    if are_texts(rows):
        return pd.DataFrame({getattr(rows, "name", None) or "text": pd.Series(list(rows), dtype=object)})
    if as_sparse is None:
        as_sparse = sparse_rows.is_sparse(rows) and rows.shape[-1] > _DENSE_COLUMNS
    if as_sparse and np.ndim(rows) == 2:
        return pd.DataFrame({f"{SPARSE}{np.shape(rows)[1] - 1}": sparse_rows.written(rows)})
    if sparse_rows.is_sparse(rows):
        check_size("The matrix", rows.shape[0], rows.shape[-1])
        rows = rows.toarray()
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


def _with_columns(raw: Raw, columns: dict[str, Any]) -> Raw:
    frame = raw.table.frame
    for name, values in columns.items():
        if np.shape(values) != (len(frame),):
            raise InputError(
                f"The {name.strip('()')} must have one value for each of the {len(frame):,} rows, and have the shape "
                f"{np.shape(values)}."
            )
    added = table_of(pd.DataFrame({name: np.asarray(values) for name, values in columns.items()})).frame
    return replace(raw, table=replace(raw.table, frame=pd.concat([frame, added], axis=1)))


def _of_folder(folder: Path) -> list[Raw]:
    parts = {child.name.lower(): child for child in image_files.subfolders(folder)}
    train = parts.get("train") or parts.get("training")
    if train is None or not any(map(image_files.files_below, image_files.subfolders(train))):  # a class of trains
        return [_of_class_folders(folder)]
    test = parts.get("test") or parts.get("testing")
    validation = parts.get("val") or parts.get("valid") or parts.get("validation")
    if test and validation:
        return [_of_class_folders(train, validation), _of_class_folders(test)]
    return [_of_class_folders(part) for part in (train, test, validation) if part]


def _of_class_folders(*folders: Path) -> Raw:
    labelled = [pair for folder in folders for pair in image_files.labelled_files(folder)]
    return of_images(
        image_files.printable(folders[0]), [label for _, label in labelled], [path for path, _ in labelled]
    )


def _of_arrays(inputs: Any, answers: Any) -> Raw:
    count = inputs.shape[0] if sparse_rows.is_sparse(inputs) else len(inputs)
    if isinstance(getattr(answers, "dtype", None), pd.CategoricalDtype):
        answers = pd.Categorical(answers)
    else:
        answers = np.asarray(answers)
        answers = answers[:, 0] if answers.shape[1:] == (1,) else answers
    if answers.ndim != 1 or len(answers) != count:
        raise InputError(f"y must have one value for each of the {count:,} rows, and has the shape {answers.shape}.")
    if not are_texts(inputs) and np.ndim(inputs) > 2:
        return Raw(table_of(pd.DataFrame({LABEL: answers})), LABEL, pixels=pixels_of(inputs))
    frame, name = frame_of(inputs), LABEL
    while name in frame.columns:
        name += "'"
    return Raw(table_of(frame.assign(**{name: answers})), name)
