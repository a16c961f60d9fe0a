"""Rows of a table. Each becomes scaled numbers, flags and codes, as its `Layout` has them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from automl.data import columns as kinds
from automl.data.columns.kind import Dropped, Read
from automl.data.examples import Examples
from automl.data.fingerprint import digest
from automl.data.inputs import columns
from automl.data.inputs.kind import Encoded, Fitted, Input, NewInput
from automl.data.leaks import check_leaks
from automl.data.read.files import read_table
from automl.data.read.raw import Raw, frame_of
from automl.data.read.table import table_of
from automl.data.split.places import Split
from automl.errors import InputError
from automl.spec.definition import Fingerprint
from automl.spec.encoding import Column, TableEncoding
from automl.spec.layout import Layout
from automl.spec.recipe import Shape
from automl.spec.settings import Settings

_CLIP = 3.0


def fit(examples: Examples, split: Split, settings: Settings) -> Fitted:
    table, target, training = examples.raw.table, examples.target, split.training_rows
    allowed = columns.named(table, target, "allow", settings.allow)
    fitted = columns.fit_columns(table, target, split.fitting_rows, settings)
    order = [] if settings.time else _date_order(fitted.values, split.fitting_rows)
    suspects = {read.column.name: read.values for read in fitted.values if read.column.name not in allowed}
    strong = check_leaks(suspects, training, target, examples.answers.values[training])
    return fitted._replace(notes=[*fitted.notes, *order, *strong])


def refit(encoding: TableEncoding, sources: Sequence[list[Read]], settings: Settings) -> TableEncoding:
    kept = []
    for parts in zip(*sources, strict=True):
        column, values = parts[0].column, _joined([part.values for part in parts])
        columns.check_readable("The newer data", parts[0])
        fitted = kinds.KINDS[column.kind].fit(column, values, settings.is_plain)
        if not isinstance(fitted, Dropped):
            kept.append(fitted.column)
    return encoding.replace(columns=tuple(kept))


def read(encoding: TableEncoding, raw: Raw) -> list[Read]:
    return columns.read_columns(encoding, raw.table)


def compare(encoding: TableEncoding, raw: Raw, values: list[Read]) -> list[str]:
    return columns.differences(raw.table, values)


def encode(encoding: TableEncoding, values: list[Read], rows: np.ndarray) -> Encoded:
    layout, by_name = Layout.of(encoding), {read.column.name: read.values for read in values}
    matrix = np.empty((layout.size, len(rows)), np.float32)
    for column in encoding.columns:
        features = kinds.KINDS[column.kind].apply(column, by_name[column.name][rows])
        numbers = [_clipped(number, encoding) for number in features.numbers]
        positions = layout.slots[column.name].positions
        for position, feature in zip(positions, [*numbers, *features.flags, *features.codes], strict=True):
            matrix[position] = feature
    return Encoded(np.ascontiguousarray(matrix.T), np.ones(len(rows), bool), values, rows)


def decoded(encoding: TableEncoding, column: Column, encoded: float) -> float:
    """The number that an encoded value of this column stands for."""
    scaled = encoded / max(1 - (encoded / _CLIP) ** 2, 1e-12) ** 0.5 if encoding.smooth_clip else encoded
    return column.scales["value"].center + scaled * column.scales["value"].spread


def shape(encoding: TableEncoding, inputs: np.ndarray, folds: np.ndarray, outputs: int, members: int) -> Shape:
    return Layout.of(encoding).shape(outputs, members)


def fingerprint(training: Encoded, test: Encoded) -> Fingerprint:
    return Fingerprint(
        columns={
            own.column.name: digest(own.values[training.rows], other.values[test.rows])
            for own, other in zip(training.values, test.values, strict=True)
        }
    )


def repeated(training: np.ndarray, test: np.ndarray) -> np.ndarray:
    def hashes(matrix: np.ndarray) -> pd.Series:
        return pd.util.hash_pandas_object(pd.DataFrame(matrix, copy=False), index=False)

    return hashes(test).isin(hashes(training)).to_numpy()


def read_new(encoding: TableEncoding, given: Any, text_encoding: str | None) -> NewInput:
    table = read_table(given, text_encoding) if isinstance(given, Path) else table_of(frame_of(given))
    if not isinstance(given, Path | pd.DataFrame):
        if table.find(encoding.columns[0].name) is None:
            raise InputError("This model was trained on named columns. Give a DataFrame or a file, not an array.")
        if table.frame.shape[1] != encoding.width:
            raise InputError(f"The array has {table.frame.shape[1]} columns. Give the {encoding.width} of training.")
    values = columns.read_columns(encoding, table)
    notes = columns.differences(table, values)
    encoded = encode(encoding, values, np.arange(len(table.frame)))
    return NewInput(encoded.inputs, encoded.readable, table, notes)


def made_up(encoding: TableEncoding) -> np.ndarray:
    layout, random = Layout.of(encoding), np.random.default_rng(0)
    numbers, flags = random.normal(size=(32, layout.numbers)), random.integers(2, size=(32, layout.flags))
    codes = np.floor(random.random((32, len(layout.levels))) * layout.levels)
    return np.hstack([numbers, flags, codes]).astype(np.float32)


def _clipped(scaled: np.ndarray, encoding: TableEncoding) -> np.ndarray:
    scaled = scaled.clip(-1e6, 1e6)
    return scaled / np.sqrt(1 + (scaled / _CLIP) ** 2) if encoding.smooth_clip else scaled


def _joined(parts: list[Any]) -> Any:
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pd.api.types.union_categoricals(parts)


def _date_order(values: list[Read], rows: np.ndarray) -> list[str]:
    for read in values:
        if read.column.kind == "date":
            steps = np.sign(np.diff(read.values[rows]))
            steps = steps[np.abs(steps) == 1]
            if len(steps) >= 10 and abs(steps.mean()) > 0.95:
                name = read.column.name
                return [
                    f"The rows are in the order of {name!r}. If the model is to predict later rows, a random split "
                    f"flatters it: pass --time {name!r}."
                ]
    return []


INPUT = Input(fit, refit, read, compare, encode, shape, fingerprint, repeated, read_new, made_up)
