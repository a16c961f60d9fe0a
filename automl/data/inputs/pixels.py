"""Images, from files or from arrays. Each becomes pixels of one size."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from automl.data.examples import Examples
from automl.data.fingerprint import digest
from automl.data.inputs.kind import Encoded, Fitted, Input, NewInput
from automl.data.read import image_files, images
from automl.data.read.files import read_table
from automl.data.read.raw import Raw, pixels_of
from automl.data.read.table import Table, table_of
from automl.data.split.places import TRAIN_ONLY, Split
from automl.errors import InputError
from automl.spec.definition import Fingerprint
from automl.spec.encoding import ImageEncoding
from automl.spec.recipe import Shape
from automl.spec.settings import Settings

_SAMPLE_VALUES = 5_000_000


def fit(examples: Examples, split: Split, settings: Settings) -> Fitted:
    raw, side = examples.raw.rows(split.training_rows), settings.image_size
    if raw.pixels is None:
        return Fitted(images.fit_encoding(raw.files or [], side).replace(path_column=raw.path_column), examples.raw)
    _, height, width, channels = raw.pixels.shape
    encoding = ImageEncoding(height=side or height, width=side or width, channels=channels, white=_white(raw.pixels))
    return Fitted(encoding, examples.raw)


def refit(encoding: ImageEncoding, sources: Sequence[Raw], settings: Settings) -> ImageEncoding:
    return encoding


def read(encoding: ImageEncoding, raw: Raw) -> Raw:
    if raw.kind == "pixels":
        return raw
    return replace(raw, files=image_files.listed_files(raw.table, _path_column(encoding, raw.table), raw.folder))


def compare(encoding: ImageEncoding, raw: Raw, values: Raw) -> list[str]:
    return []


def encode(encoding: ImageEncoding, raw: Raw, rows: np.ndarray) -> Encoded:
    chosen = raw.rows(rows)
    if chosen.pixels is not None:
        return Encoded(images.resized(chosen.pixels, encoding), np.ones(len(rows), bool), raw, rows)
    pixels, readable, notes = images.decode_once(chosen.files or [], encoding)
    return Encoded(pixels, readable, raw, rows, notes)


def shape(encoding: ImageEncoding, inputs: np.ndarray, folds: np.ndarray, outputs: int, members: int) -> Shape:
    learning = np.flatnonzero(folds == TRAIN_ONLY)
    sample = inputs[learning[:: 1 + len(learning) * inputs[0].size // _SAMPLE_VALUES]].astype(np.float64)
    return Shape(
        kind="pixels",
        inputs=inputs.shape[1:],
        outputs=outputs,
        pixel_mean=sample.mean(),
        pixel_spread=sample.std() or 1.0,
    )


def fingerprint(training: Encoded, test: Encoded) -> Fingerprint:
    return Fingerprint(images=digest(training.inputs, test.inputs))


def repeated(training: np.ndarray, test: np.ndarray) -> np.ndarray:
    known = {hash(image.tobytes()) for image in np.asarray(training)}
    return np.array([hash(image.tobytes()) in known for image in np.asarray(test)])


def read_new(encoding: ImageEncoding, given: Any, text_encoding: str | None) -> NewInput:
    if isinstance(given, pd.DataFrame):
        return _listed(encoding, table_of(given), Path())
    if isinstance(given, list) and given and isinstance(given[0], str | Path):
        return _listed(encoding, table_of(pd.DataFrame({"path": list(map(str, given))})), Path())
    if not isinstance(given, Path):
        return _in_memory(encoding, pixels_of(given))
    if given.is_dir() or given.name.lower().endswith(image_files.SUFFIXES):
        return _on_disk(encoding, given)
    return _listed(encoding, read_table(given, text_encoding), given.parent)


def made_up(encoding: ImageEncoding) -> np.ndarray:
    size = (8, encoding.height, encoding.width, encoding.channels)
    return np.random.default_rng(0).uniform(0, encoding.white or 1, size).astype(np.float32)


def _white(pixels: np.ndarray) -> float | None:
    if pixels.dtype == np.uint8:
        return 255.0
    return float(pixels.max()) if pixels.min() >= 0 else None


def _in_memory(encoding: ImageEncoding, pixels: np.ndarray) -> NewInput:
    if encoding.white == 255 and pixels.dtype != np.uint8 and 0 < pixels.max(initial=0) <= 1:
        raise InputError("The model was trained on pixels from 0 to 255, and these end at 1. Multiply them by 255.")
    table = table_of(pd.DataFrame(index=range(len(pixels))))
    return NewInput(images.resized(pixels, encoding), np.ones(len(pixels), bool), table)


def _on_disk(encoding: ImageEncoding, given: Path) -> NewInput:
    files = image_files.files_below(given) if given.is_dir() else [given]
    if not files:
        raise InputError(f"{given} holds no images. Give an image, a folder of them, or a table of their paths.")
    pixels, readable, notes = _decoded(encoding, files)
    files = [path for path, is_read in zip(files, readable, strict=True) if is_read]
    places = [path.relative_to(given).parts for path in files]
    paths, labels = list(map(str, files)), [place[0].strip() if len(place) > 1 else "" for place in places]
    table = table_of(pd.DataFrame({"path": paths}), str(given))
    return NewInput(pixels, np.ones(len(files), bool), table, notes, paths, labels)


def _listed(encoding: ImageEncoding, table: Table, folder: Path) -> NewInput:
    name = _path_column(encoding, table)
    pixels, readable, notes = _decoded(encoding, image_files.listed_files(table, name, folder))
    return NewInput(pixels, readable, table, notes, list(table.frame[name]))


def _path_column(encoding: ImageEncoding, table: Table) -> str:
    name = (encoding.path_column and table.find(encoding.path_column)) or image_files.path_column(table)
    if not name:
        raise InputError(f"This model takes images, and {table.name} has no column of image paths. Add one.")
    return name


def _decoded(encoding: ImageEncoding, files: list[Path]) -> images.Decoded:
    if encoding.white is None or encoding.channels not in (1, 3):
        raise InputError("This model was trained on arrays that are not plain pixels. Give it arrays like those.")
    decoded = images.decode_all(files, encoding)
    if encoding.white == 255:
        return decoded
    return decoded._replace(pixels=decoded.pixels * np.float32(encoding.white / 255))


INPUT = Input(fit, refit, read, compare, encode, shape, fingerprint, repeated, read_new, made_up)
