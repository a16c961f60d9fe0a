"""Images, from files or from arrays. Each becomes pixels of one size."""

import functools
import hashlib
import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from automl.data.bags.rows import Inputs, dense_of
from automl.data.copies import Key, copy_codes
from automl.data.encoders.allowance import Allowance
from automl.data.examples import Examples
from automl.data.fingerprint import digest
from automl.data.inputs.kind import Asked, DictReader, Encoded, Fitted, Input, NewInput
from automl.data.read import image_files, images, uploads
from automl.data.read.dicts import Row, columns_of
from automl.data.read.formats import parquet
from automl.data.read.raw import Raw, pixels_of
from automl.data.read.table import Table, table_of
from automl.data.split.places import TRAIN_ONLY, Split
from automl.errors import BadCell, InputError
from automl.spec.definition import Fingerprint, SplitRule
from automl.spec.encoding import ImageEncoding
from automl.spec.recipe import Shape

IMAGE = "image"  # the key of a row that is a dict

_SAMPLE_VALUES = 5_000_000
_PART_VALUES = 2**25  # of new images in memory at once
_WHOLE = 2**62


def copies(examples: Examples, ignored: Sequence[str]) -> np.ndarray | None:
    raw = examples.raw
    if raw.pixels is None:
        return copy_codes([_key(_file_contents(raw.files or []))], examples.answers.values)
    return copy_codes([_key(image.tobytes() for image in np.asarray(raw.pixels))], examples.answers.values)


def fit(examples: Examples, rule: SplitRule, split: Split, allowance: Allowance) -> Fitted:
    raw = examples.raw
    others = raw.table.frame.columns.drop([examples.target, raw.path_column], errors="ignore")
    dropped = {name: "the images are learned from alone" for name in others if name not in (rule.group, rule.time)}
    return Fitted(encoding_of(raw.rows(split.training_rows), allowance.settings.image_size), raw, dropped)


def encoding_of(raw: Raw, side: int | None) -> ImageEncoding:
    if raw.pixels is None:
        return images.fit_encoding(raw.files or [], side).replace(path_column=raw.path_column)
    _, height, width, channels = raw.pixels.shape
    white = _white(raw.pixels)
    encoding = ImageEncoding(height=side or height, width=side or width, channels=channels, white=white)
    if white and white != 255:
        encoding = encoding.replace(deep_range=(0.0, white))
    return encoding


def refit(encoding: ImageEncoding, sources: Sequence[Raw]) -> ImageEncoding:
    return encoding


def read(encoding: ImageEncoding, raw: Raw) -> Raw:
    if raw.has_images:
        return raw
    return replace(raw, files=image_files.listed_files(raw.table, _path_column(encoding, raw.table)))


def compare(encoding: ImageEncoding, raw: Raw, values: Raw) -> list[str]:
    return []


def encode(encoding: ImageEncoding, raw: Raw, rows: np.ndarray) -> Encoded:
    chosen = raw.rows(rows)
    if chosen.pixels is not None:
        pixels = images.resized(chosen.pixels, encoding)
        return Encoded(pixels, np.ones(len(rows), bool), raw, rows, images=chosen.pixels)
    pixels, readable, broken = images.decode_once(chosen.files or [], encoding)
    files = list(itertools.compress(chosen.files or [], readable))
    return Encoded(pixels, readable, raw, rows, images.check_broken(broken, len(rows)), images=files)


def shape(encoding: ImageEncoding, inputs: Inputs, folds: np.ndarray, outputs: int, members: int) -> Shape:
    inputs, learning = dense_of(inputs), np.flatnonzero(folds == TRAIN_ONLY)
    sample = inputs[learning[:: 1 + len(learning) * inputs[0].size // _SAMPLE_VALUES]].astype(np.float64)
    return Shape(
        kind="pixels",
        inputs=inputs.shape[1:],
        outputs=outputs,
        pixel_mean=sample.mean(),
        pixel_spread=sample.std() or 1.0,
    )


def fingerprint(training: Encoded, test: Encoded) -> Fingerprint:
    return Fingerprint(images=digest(dense_of(training.inputs), dense_of(test.inputs)))


def keys(encoded: Encoded) -> list[Key]:
    return [_key(image.tobytes() for image in np.asarray(encoded.inputs))]


def read_new(encoding: ImageEncoding, asked: Asked) -> Iterator[NewInput]:
    given = asked.given
    if isinstance(given, list) and given and isinstance(given[0], str | Path):
        given = pd.DataFrame({"path": list(map(str, given))})
    if not isinstance(given, Path | pd.DataFrame):
        yield _in_memory(encoding, pixels_of(given))
        return
    size = max(1, _PART_VALUES // (encoding.height * encoding.width * encoding.channels)) if asked.in_parts else _WHOLE
    broken: list[str] = []
    total = 0
    for part in _parts(encoding, given, asked, size):
        yield part
        broken, total = [*broken, *part.encoded.values.broken], total + len(part.encoded.values.readable)
    for note in images.check_broken(broken, total):
        asked.on_note(note)


def dict_reader(encoding: ImageEncoding) -> DictReader:
    return functools.partial(_read_dicts, encoding)


def uploads_in(encoding: ImageEncoding, rows: Sequence[Row]) -> list[uploads.Upload]:
    _check_takes_files(encoding)
    found = []
    for row, cell in enumerate(columns_of(rows, [IMAGE])[0]):
        upload = uploads.decoded(cell, encoding)
        if upload is None:
            raise BadCell(row, IMAGE, f"this is not {uploads.WANTED}.")
        found.append(upload)
    return found


def made_up(encoding: ImageEncoding) -> np.ndarray:
    size = (8, encoding.height, encoding.width, encoding.channels)
    return np.random.default_rng(0).uniform(0, encoding.white or 1, size).astype(np.float32)


def _key(contents: Iterable[bytes]) -> Key:
    digests = b"".join(hashlib.blake2b(content, digest_size=8).digest() for content in contents)
    return Key(np.frombuffer(digests, "<u8"), is_open=True)


def _file_contents(files: list[Path]) -> Iterator[bytes]:
    """Only a file that is as long as another is read. Any other stands for itself."""
    sizes = [path.stat().st_size if os.access(path, os.R_OK) and path.is_file() else 0 for path in files]
    counts = Counter(sizes)
    for row, (path, size) in enumerate(zip(files, sizes, strict=True)):
        yield path.read_bytes() if size and counts[size] > 1 else str(row).encode()


def _white(pixels: np.ndarray) -> float | None:
    if pixels.dtype == np.uint8:
        return 255.0
    return float(pixels.max()) if pixels.min() >= 0 else None


def _in_memory(encoding: ImageEncoding, pixels: np.ndarray) -> NewInput:
    if encoding.white == 255 and pixels.dtype != np.uint8:
        if encoding.deep_range:
            pixels = images.to_bytes(pixels, *encoding.deep_range)
        elif 0 < pixels.max(initial=0) <= 1:
            raise InputError("The model was trained on pixels from 0 to 255, and these end at 1. Multiply them by 255.")
    rows = np.arange(len(pixels))
    encoded = Encoded(images.resized(pixels, encoding), np.ones(len(rows), bool), None, rows, images=pixels)
    return NewInput(encoded, table_of(pd.DataFrame(index=rows)))


def _parts(encoding: ImageEncoding, given: Path | pd.DataFrame, asked: Asked, size: int) -> Iterator[NewInput]:
    if isinstance(given, pd.DataFrame):
        yield from _listed(encoding, table_of(given), size)
    elif given.name.lower().endswith(image_files.SUFFIXES) or (given.is_dir() and not parquet.holds(given)):
        yield from _on_disk(encoding, given, size)
    else:
        for table in asked.tables(given):
            yield from _listed(encoding, table, size)


def _on_disk(encoding: ImageEncoding, given: Path, size: int) -> Iterator[NewInput]:
    """Broken files get no row."""
    found = image_files.files_below(given) if given.is_dir() else [given]
    if not found:
        raise InputError(f"{given} holds no images. Give an image, a folder of them, or a table of their paths.")
    for start in range(0, len(found), size):
        decoded = _decoded(encoding, found[start : start + size])
        files = [found[start + row] for row in np.flatnonzero(decoded.readable)]
        places = [path.relative_to(given).parts for path in files]
        labels = [image_files.printable(place[0]).strip() if len(place) > 1 else "" for place in places]
        paths = list(map(image_files.printable, files))
        encoded = Encoded(decoded.pixels, np.ones(len(files), bool), decoded, np.arange(len(files)), images=files)
        yield NewInput(encoded, table_of(pd.DataFrame({"path": paths}), image_files.printable(given)), paths, labels)


def _listed(encoding: ImageEncoding, table: Table, size: int) -> Iterator[NewInput]:
    name = _path_column(encoding, table)
    for start in range(0, max(1, len(table.frame)), size):
        part = table.rows(np.arange(start, min(start + size, len(table.frame))))
        listed = image_files.listed_files(part, name)
        decoded = _decoded(encoding, listed)
        files = list(itertools.compress(listed, decoded.readable))
        encoded = Encoded(decoded.pixels, decoded.readable, decoded, np.arange(len(listed)), images=files)
        yield NewInput(encoded, part, list(part.frame[name]))


def _path_column(encoding: ImageEncoding, table: Table) -> str:
    name = (encoding.path_column and table.find(encoding.path_column)) or image_files.path_column(table)
    if not name:
        raise InputError(f"This model takes images, and {table.name} has no column of image paths. Add one.")
    return name


def _read_dicts(encoding: ImageEncoding, rows: Sequence[Row], on_note: Callable[[str], None]) -> np.ndarray:
    pixels = np.array([upload.pixels for upload in uploads_in(encoding, rows)], np.uint8)
    return _as_bright(encoding, pixels.reshape(-1, encoding.height, encoding.width, encoding.channels))


def _decoded(encoding: ImageEncoding, files: list[Path]) -> images.Decoded:
    _check_takes_files(encoding)
    decoded = images.decode_all(files, encoding)
    return decoded._replace(pixels=_as_bright(encoding, decoded.pixels))


def _check_takes_files(encoding: ImageEncoding) -> None:
    if encoding.white is None or encoding.channels not in (1, 3):
        raise InputError("This model was trained on arrays that are not plain pixels. Give it arrays like those.")


def _as_bright(encoding: ImageEncoding, pixels: np.ndarray) -> np.ndarray:
    """Bytes on the scale of the training images."""
    return pixels if encoding.white is None or encoding.white == 255 else pixels * np.float32(encoding.white / 255)


INPUT = Input(copies, fit, refit, read, compare, encode, shape, fingerprint, keys, read_new, dict_reader, made_up)
