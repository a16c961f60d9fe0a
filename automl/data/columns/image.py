"""Paths of image files, beside other columns. A value stands for its file's contents."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from automl.data.columns import measures
from automl.data.columns.kind import Apart, Dropped, Features, Fitted, Kind, Read, describe_contents, is_missing
from automl.data.read import cells, image_files, images, uploads
from automl.data.read.cache import file_digest
from automl.data.read.table import Table
from automl.spec.encoding import Column, ImageEncoding

_SMALLEST = ImageEncoding(height=1, width=1, channels=1)  # decoding shows whether a file is whole


def read(table: Table, name: str, column: Column) -> Read:
    is_filled = cells.is_filled(cells.strings(table.frame[name]))
    codes, paths = pd.factorize(pd.Series(image_files.listed_files(table, name), dtype=object).where(is_filled))
    readable = images.decode_all(list(paths), _SMALLEST).readable
    digests = [file_digest(path) if is_whole else "" for path, is_whole in zip(paths, readable, strict=True)]
    files: dict[str, Path] = dict(zip(digests, paths, strict=True))
    merged, names = pd.factorize(pd.Index([*digests, ""], "str"))
    values = pd.Categorical.from_codes(merged[codes], names)
    broken = [image_files.printable(paths[code].absolute())[-60:] for code in codes[is_filled & is_missing(values)]]
    return Read(column, values, broken, files)


def read_apart(column: Column, given: Sequence[object]) -> Apart:
    filled = {row: cell for row, cell in enumerate(given) if not uploads.is_blank(cell)}
    found = {row: uploads.decoded(cell, _SMALLEST) for row, cell in filled.items()}
    files = {str(row): image.source for row, image in found.items() if image}
    values = [str(row) if found.get(row) else "" for row in range(len(given))]
    return Apart(values, [row for row, image in found.items() if not image], files=files)


def fit(column: Column, values: pd.Categorical, plain: bool) -> Fitted | Dropped:
    if len(values.unique()) < 2:
        return Dropped("constant")
    return Fitted(column.replace(marks_missing=bool(np.any(is_missing(values)))))


def apply(column: Column, values: list[str]) -> Features:
    return measures.apply(column, {}, is_missing(values))


# Its cells alone cannot show it: the files must be there, which `image_files.lists_files` tells.
KIND = Kind(
    lambda sample: False,
    read,
    read_apart,
    fit,
    apply,
    describe_contents,
    is_open=True,
    forgives=2,
    wanted=uploads.WANTED,
    schema=lambda column: {"type": ["string", "null"], "contentEncoding": "base64"},
)
