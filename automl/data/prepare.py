"""From raw data to arrays that are ready to train on, for a new study or for one that resumes."""

import hashlib
import io
import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from automl.data import encoding, images, split
from automl.data.dataset import Dataset, TestSet
from automl.data.features import fit_features, repeated_rows
from automl.data.leaks import check_leaks
from automl.data.new_rows import read_new_rows
from automl.data.raw import Raw
from automl.data.rows import SPLIT_SEED, Rows, answered_rows, target_name, test_mask
from automl.data.target import Answers, encode_answers, fit_target
from automl.errors import InputError, some
from automl.spec.definition import DataDefinition
from automl.spec.encoding import ImageEncoding, TableEncoding
from automl.spec.options import Settings
from automl.spec.recipe import Shape

_MAX_VALIDATION_ROWS = 50_000


@dataclass(frozen=True)
class Prepared:
    definition: DataDefinition
    dataset: Dataset
    test: TestSet

    def to_bytes(self) -> bytes:
        arrays = {f"test_{name}": value for name, value in vars(self.test).items() if value is not None}
        arrays |= {name: getattr(self.dataset, name) for name in ("inputs", "answers", "folds")}
        np.savez_compressed(file := io.BytesIO(), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, definition: DataDefinition) -> "Prepared":
        arrays = np.load(io.BytesIO(content), allow_pickle=False)
        dataset = Dataset(arrays["inputs"], arrays["answers"], arrays["folds"], definition.shape, definition.target)
        test = TestSet(**{name.removeprefix("test_"): arrays[name] for name in arrays if name.startswith("test_")})
        return cls(definition, dataset, test)


class _Part(NamedTuple):
    """The training rows, or the test rows."""

    inputs: np.ndarray
    answers: Answers
    structure: split.Structure


class _Encoded(NamedTuple):
    encoding: TableEncoding | ImageEncoding
    train: _Part
    test: _Part
    folds: np.ndarray
    fingerprint: dict[str, str]
    dropped: dict[str, str]


@dataclass
class _Request:
    settings: Settings
    stored: DataDefinition | None
    rows: Rows
    given_test: Rows | None
    is_test: np.ndarray
    members: int
    fraction: float
    notes: list[str]

    def folds(self, structure: split.Structure) -> np.ndarray:
        return split.assign_folds(structure, self.members, self.fraction, SPLIT_SEED)


def prepare(
    raw: Raw, raw_test: Raw | None, settings: Settings, seconds: float, stored: DataDefinition | None = None
) -> Prepared:
    """Understand, split and encode. With `stored`, replay that definition; the caller compares fingerprints."""
    notes = list(raw.table.notes)
    rows = answered_rows(raw, settings, stored.target.task if stored else None, notes)
    if raw_test is not None and raw_test.is_image != raw.is_image:
        raise InputError("One of the data and the test data is images, and the other a table. Give the same kind.")
    given_test = answered_rows(raw_test, settings, rows.answers.task, notes) if raw_test else None
    is_test = test_mask(rows, given_test, settings)
    plan = (stored.shape.members, stored.validation_fraction) if stored else _plan(rows, is_test, settings, seconds)
    request = _Request(settings, stored, rows, given_test, is_test, *plan, notes)
    encoded = _encode_images(request) if raw.is_image else _encode_table(request)

    train, test, name = encoded.train, encoded.test, target_name(raw, settings)
    if stored:
        target = stored.target
    else:
        target, remarks = fit_target(name, train.answers, settings.positive, settings.cut)
        notes += remarks
    answers, test_answers = encode_answers(target, train.answers), encode_answers(target, test.answers)
    if target.classes and (unseen := test_answers >= target.outputs).any():
        if unseen.mean() > 0.5:
            raise InputError(
                f"Most test rows have classes that no training row has: {some(set(test.answers.values[unseen]))}."
            )
        notes.append(f"{unseen.sum():,} test rows have a class that no training row has, and count as errors.")
    fingerprint = encoded.fingerprint | {
        "the target": _digest(answers, test_answers),
        "the split": _digest(is_test, encoded.folds),
    }
    shape = stored.shape if stored else _shape(encoded, target.outputs, request.members)
    definition = DataDefinition(
        encoding=encoded.encoding,
        target=target,
        shape=shape,
        rows=len(answers),
        test_rows=len(test_answers),
        validation_fraction=request.fraction,
        fingerprint=fingerprint,
        dropped=encoded.dropped,
        notes=tuple(dict.fromkeys(notes)),
    )
    repeated = _repeated_images(train.inputs, test.inputs) if raw.is_image else repeated_rows(train.inputs, test.inputs)
    return Prepared(
        definition,
        Dataset(train.inputs, answers, encoded.folds, shape, target),
        TestSet(test.inputs, test_answers, split.resampling_units(test.structure), repeated),
    )


def _plan(rows: Rows, is_test: np.ndarray, settings: Settings, seconds: float) -> tuple[int, float]:
    """The number of folds, and the share of the rows that validates if that is 1."""
    count, is_image = int((~is_test).sum()), rows.raw.is_image
    usual = 0.1 if count >= (1000 if is_image else 20_000) else 0.2
    fraction = settings.validation_fraction or min(usual, _MAX_VALIDATION_ROWS / count)
    if (settings.folds or 1) > 1 and (is_image or settings.time):
        raise InputError("Images and --time validate on a single holdout. Remove folds.")
    affordable = count * (1 + rows.raw.table.frame.shape[1] / 50) <= 1000 * max(seconds, 30)
    if is_image or settings.time or settings.training == "plain" or settings.validation_fraction or not affordable:
        return settings.folds or 1, fraction
    groups = rows.structure.groups
    units = count if groups is None else len(pd.unique(groups[~is_test]))
    return settings.folds or min(units, 10 if 200 <= count <= 2000 else 5), fraction


def _encode_table(request: _Request) -> _Encoded:
    rows, settings, table = request.rows, request.settings, request.rows.raw.table
    train_rows, test_rows = np.flatnonzero(~request.is_test), np.flatnonzero(request.is_test)
    folds = request.folds(rows.structure.rows(train_rows))
    if request.stored and isinstance(request.stored.encoding, TableEncoding):
        fitted, dropped = request.stored.encoding, request.stored.dropped
        typed = read_new_rows(fitted, table, compare=False)[0]
    else:
        name = target_name(rows.raw, settings)
        learning = train_rows[folds == split.TRAIN_ONLY] if request.members == 1 else train_rows
        fitted, typed, dropped, notes = fit_features(table, name, learning, settings)
        allowed = {table.find(wanted) for wanted in settings.allow}
        suspects = {read.column.name: read.values for read in typed if read.column.name not in allowed}
        request.notes += notes + check_leaks(suspects, train_rows, name, rows.answers.values[train_rows])

    if request.given_test is None:
        test, test_typed = rows, typed
    else:
        test, test_rows = request.given_test, np.arange(len(request.given_test.answers.values))
        test_typed, notes = read_new_rows(fitted, test.raw.table)
        request.notes += notes

    def part(source: Rows, columns: list[Any], chosen: np.ndarray) -> _Part:
        inputs = encoding.encode(fitted, (read.values[chosen] for read in columns), len(chosen))
        return _Part(inputs, source.answers.rows(chosen), source.structure.rows(chosen))

    fingerprint = {
        f"the column {read.column.name!r}": _digest(read.values[train_rows], other.values[test_rows])
        for read, other in zip(typed, test_typed, strict=True)
    }
    return _Encoded(
        fitted, part(rows, typed, train_rows), part(test, test_typed, test_rows), folds, fingerprint, dropped
    )


def _encode_images(request: _Request) -> _Encoded:
    train = request.rows.only(~request.is_test)
    test = request.given_test or request.rows.only(request.is_test)
    if request.stored and isinstance(request.stored.encoding, ImageEncoding):
        fitted = request.stored.encoding
    else:
        fitted = _image_encoding(train.raw, request.settings.image_size)

    def part(rows: Rows) -> _Part:
        if rows.raw.pixels is not None:
            return _Part(images.resized(rows.raw.pixels, fitted), rows.answers, rows.structure)
        pixels, readable, notes = images.decode_once(rows.raw.files or [], fitted)
        request.notes += notes
        return _Part(pixels, rows.answers.rows(readable), rows.structure.rows(readable))

    parts = part(train), part(test)
    fingerprint = {"the images": _digest(*(each.inputs for each in parts))}
    return _Encoded(fitted, *parts, request.folds(parts[0].structure), fingerprint, {})


def _image_encoding(raw: Raw, side: int | None) -> ImageEncoding:
    if raw.pixels is None:
        return images.fit_image_encoding(raw.files or [], side).model_copy(update={"path_column": raw.path_column})
    _, height, width, channels = raw.pixels.shape
    white = 255.0 if raw.pixels.dtype == np.uint8 else float(raw.pixels.max()) if raw.pixels.min() >= 0 else None
    return ImageEncoding(height=side or height, width=side or width, channels=channels, white=white)


def _shape(encoded: _Encoded, outputs: int, members: int) -> Shape:
    inputs = encoded.train.inputs
    if isinstance(encoded.encoding, TableEncoding):
        return encoding.table_shape(encoded.encoding, outputs, members)
    learning = np.flatnonzero(encoded.folds == split.TRAIN_ONLY)
    sample = inputs[learning[:: 1 + len(learning) * inputs[0].size // 5_000_000]].astype(np.float64)
    return Shape(inputs=inputs.shape[1:], outputs=outputs, pixel_mean=sample.mean(), pixel_spread=sample.std() or 1.0)


def _repeated_images(train: np.ndarray, test: np.ndarray) -> np.ndarray:
    known = {hash(image.tobytes()) for image in np.asarray(train)}
    return np.array([hash(image.tobytes()) in known for image in np.asarray(test)])


def _digest(*parts: np.ndarray | pd.Categorical) -> str:
    """A hash of values, whatever their spelling was in the file."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, pd.Categorical):
            part, names = pd.factorize(part)
            digest.update(json.dumps([name.casefold() for name in names]).encode())
            part = part.astype("<i4")
        elif part.dtype.kind == "f":
            part = np.nan_to_num(part.astype("<f4") + np.float32(0), nan=np.inf, posinf=np.inf)
        digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()[:32]
