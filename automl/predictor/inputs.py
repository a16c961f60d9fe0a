"""Read new rows or images as the training data was read."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from automl.data import encoding as table_encoding
from automl.data import image_files, images
from automl.data.files import read_table
from automl.data.new_rows import read_new_rows
from automl.data.raw import frame_of, pixels_of
from automl.data.table import Table, table_of
from automl.errors import InputError
from automl.spec.encoding import ImageEncoding, TableEncoding


class Inputs(NamedTuple):
    encoded: np.ndarray  # of the readable rows
    readable: np.ndarray  # bool, for each row of the table
    table: Table
    notes: list[str]
    paths: list[str] | None = None
    folder_labels: list[str] | None = None


def read_inputs(given: Any, encoding: TableEncoding | ImageEncoding, text_encoding: str | None = None) -> Inputs:
    given = Path(given).expanduser() if isinstance(given, str | Path) else given
    if isinstance(encoding, ImageEncoding):
        return _read_images(given, encoding, text_encoding)
    table = read_table(given, text_encoding) if isinstance(given, Path) else table_of(frame_of(given))
    if not isinstance(given, Path | pd.DataFrame):
        if table.find(encoding.columns[0].name) is None:
            raise InputError("This model was trained on named columns. Give a DataFrame or a file, not an array.")
        if table.frame.shape[1] != encoding.width:
            raise InputError(f"The array has {table.frame.shape[1]} columns. Give the {encoding.width} of training.")
    typed, notes = read_new_rows(encoding, table)
    encoded = table_encoding.encode(encoding, (read.values for read in typed), len(table.frame))
    return Inputs(encoded, np.ones(len(encoded), bool), table, notes)


def _read_images(given: Any, encoding: ImageEncoding, text_encoding: str | None) -> Inputs:
    if isinstance(given, pd.DataFrame):
        return _listed(table_of(given), Path(), encoding)
    if isinstance(given, list) and given and isinstance(given[0], str | Path):
        return _listed(table_of(pd.DataFrame({"path": list(map(str, given))})), Path(), encoding)
    if not isinstance(given, Path):
        pixels = pixels_of(given)
        if encoding.white == 255 and pixels.dtype != np.uint8 and 0 < pixels.max(initial=0) <= 1:
            raise InputError("The model was trained on pixels from 0 to 255, and these end at 1. Multiply them by 255.")
        table = table_of(pd.DataFrame(index=range(len(pixels))))
        return Inputs(images.resized(pixels, encoding), np.ones(len(pixels), bool), table, [])
    if not given.is_dir() and not given.name.lower().endswith(image_files.SUFFIXES):
        return _listed(read_table(given, text_encoding), given.parent, encoding)

    files = image_files.files_below(given) if given.is_dir() else [given]
    if not files:
        raise InputError(f"{given} holds no images. Give an image, a folder of them, or a table of their paths.")
    pixels, readable, notes = _decoded(files, encoding)
    files = [path for path, read in zip(files, readable, strict=True) if read]
    places = [path.relative_to(given).parts for path in files]
    paths, labels = list(map(str, files)), [place[0].strip() if len(place) > 1 else "" for place in places]
    return Inputs(
        pixels, np.ones(len(files), bool), table_of(pd.DataFrame({"path": paths}), str(given)), notes, paths, labels
    )


def _listed(table: Table, folder: Path, encoding: ImageEncoding) -> Inputs:
    name = (encoding.path_column and table.find(encoding.path_column)) or image_files.path_column(table)
    if not name:
        raise InputError(f"This model takes images, and {table.name} has no column of image paths. Add one.")
    pixels, readable, notes = _decoded(image_files.listed_files(table, name, folder), encoding)
    return Inputs(pixels, readable, table, notes, list(table.frame[name]))


def _decoded(files: list[Path], encoding: ImageEncoding) -> images.Decoded:
    if encoding.white is None or encoding.channels not in (1, 3):
        raise InputError("This model was trained on arrays that are not plain pixels. Give it arrays like those.")
    decoded = images.decode_all(files, encoding)
    return (
        decoded if encoding.white == 255 else decoded._replace(pixels=decoded.pixels * np.float32(encoding.white / 255))
    )
