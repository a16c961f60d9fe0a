"""Rows of a table. Each becomes scaled numbers, flags, codes, vectors and a bag, as its `Layout` has them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from automl.data import columns as kinds
from automl.data.bags.bags import Bags, starts_of
from automl.data.bags.rows import Inputs, inputs_of
from automl.data.columns.kind import Dropped, Read, listed
from automl.data.copies import Key, copy_codes, key_of
from automl.data.encoders.allowance import Allowance
from automl.data.examples import Examples
from automl.data.fingerprint import digest
from automl.data.inputs import columns, pixels
from automl.data.inputs.apart import RowReader
from automl.data.inputs.differences import Differences, check_readable
from automl.data.inputs.encode import Given, encode_rows
from automl.data.inputs.kind import Asked, Encoded, Fitted, Input, NewInput
from automl.data.leaks import check_leaks
from automl.data.read import image_files
from automl.data.read.raw import SPARSE, Raw, are_texts, frame_of
from automl.data.read.table import Table, table_of
from automl.data.split.places import Split
from automl.data.split.structure import merged
from automl.errors import InputError, some
from automl.spec.definition import Fingerprint, SplitRule
from automl.spec.encoding import TableEncoding
from automl.spec.layout import Layout
from automl.spec.recipe import Shape

_PLACEHOLDER_SHARE = 0.03
_STAMP = re.compile(r"(?i)stamp|loaded|imported|exported|ingested|extracted|inserted|created|updated|scraped")


def copies(examples: Examples, ignored: Sequence[str]) -> np.ndarray | None:
    names = examples.raw.table.frame.columns.drop([examples.target, *ignored])
    answers = examples.answers.values

    def reads() -> Iterator[Read]:
        return filter(None, map(examples.survey.as_found, names))

    same_but_stamp = (_key(read, read.values) for read in reads() if not _may_be_stamp(read))
    same_rows = merged(
        copy_codes((_key(read, read.values) for read in reads()), answers),
        copy_codes(same_but_stamp, answers, needs_same_answer=True),
    )
    return merged(same_rows, _same_images(examples)) if examples.raw.has_images else same_rows


def _same_images(examples: Examples) -> np.ndarray | None:
    """One that very many rows have is a placeholder, and ties none of them together."""
    codes = pixels.copies(examples, ())
    if codes is None:
        return None
    is_placeholder = np.bincount(codes)[codes] > max(10, _PLACEHOLDER_SHARE * len(codes))
    codes = pd.factorize(np.where(is_placeholder, -1 - np.arange(len(codes)), codes))[0]
    return codes if codes.max() + 1 < len(codes) else None


def _may_be_stamp(read: Read) -> bool:
    """What a copy can get anew when it is loaded: the moment of that, or a whole number that no other row has."""
    if not isinstance(read.values, np.ndarray):
        return False
    if _STAMP.search(read.column.name):
        return True
    return not (read.values % 1).any() and pd.Index(read.values).is_unique


def fit(examples: Examples, rule: SplitRule, split: Split, allowance: Allowance) -> Fitted:
    table, target, training = examples.raw.table, examples.target, split.training_rows
    allowed = columns.named(table, target, "allow", allowance.settings.allow)
    fitted = columns.fit_columns(examples, rule, split.fitting_rows(rule), allowance)
    suspects = {read.column.name: read.values for read in fitted.values if read.column.name not in allowed}
    strong = check_leaks(suspects, training, target, examples.answers.values[training])
    return fitted._replace(notes=[*fitted.notes, *strong])


def refit(encoding: TableEncoding, sources: Sequence[list[Read]]) -> TableEncoding:
    kept = []
    for parts in zip(*sources, strict=True):
        column, values = parts[0].column, _joined([part.values for part in parts])
        check_readable("The newer data", parts[0])
        if column.vocabulary and (bagging := kinds.KINDS[column.kind].bagging):
            column = column.replace(vocabulary=bagging.fit(values, column.vocabulary.limit) or column.vocabulary)
        fitted = columns.fit_column(column, values, not encoding.smooth_clip)
        if not isinstance(fitted, Dropped):
            kept.append(fitted.column)
    return encoding.replace(columns=tuple(kept))


def read(encoding: TableEncoding, raw: Raw) -> list[Read]:
    return columns.read_columns(encoding, raw.table)


def compare(encoding: TableEncoding, raw: Raw, values: list[Read]) -> list[str]:
    differences = Differences()
    differences.add(values)
    return [*raw.table.notes, *differences.notes(raw.table.name)]


def encode(encoding: TableEncoding, values: list[Read], rows: np.ndarray) -> Encoded:
    by_name = {read.column.name: read for read in values}
    reads = (by_name[column.name] for column in encoding.columns)
    given = (Given(*listed(read.values[rows]), read.files) for read in reads)
    inputs, contents = encode_rows(encoding, Layout.of(encoding), given, len(rows))
    return Encoded(inputs, np.ones(len(rows), bool), values, rows, contents=contents, images=_images(values, rows))


def shape(encoding: TableEncoding, inputs: Inputs, folds: np.ndarray, outputs: int, members: int) -> Shape:
    return Layout.of(encoding).shape(outputs, members)


def fingerprint(training: Encoded, test: Encoded) -> Fingerprint:
    return Fingerprint(
        columns={
            own.column.name: digest(own.values[training.rows], other.values[test.rows])
            for own, other in zip(training.values, test.values, strict=True)
        }
    )


def keys(encoded: Encoded) -> Iterator[Key]:
    rows = encoded.rows[encoded.readable]
    return (_key(read, read.values[rows]) for read in encoded.values)


def read_new(encoding: TableEncoding, asked: Asked) -> Iterator[NewInput]:
    differences = Differences()
    for table in _tables(encoding, asked):
        # A file's blank row is no question. In memory it is one, with every value missing.
        is_filled = ~table.blank_rows() if isinstance(asked.given, Path) else np.ones(len(table.frame), bool)
        rows = np.flatnonzero(is_filled)
        values = columns.read_columns(encoding, table)
        differences.add([read._replace(values=read.values[rows]) for read in values])
        encoded = encode(encoding, values, rows)
        yield NewInput(encoded._replace(readable=is_filled, rows=np.arange(len(is_filled))), table)
    for note in (*table.notes, *differences.notes(table.name)):
        asked.on_note(note)


def lone_text(encoding: TableEncoding) -> str | None:
    """The name of the model's only column, if that is a text."""
    first = encoding.columns[0]
    return first.name if len(encoding.columns) == 1 and (first.vocabulary or first.embedding) else None


def _tables(encoding: TableEncoding, asked: Asked) -> Iterable[Table]:
    given, first = asked.given, encoding.columns[0].name
    if isinstance(given, Path):
        if given.name.lower().endswith(image_files.SUFFIXES):
            raise InputError(
                f"This model takes a table with the columns {some([c.name for c in encoding.columns], 8)}."
            )
        return asked.tables(given, lone_text(encoding))
    if lone_text(encoding) and are_texts(given):
        return [table_of(frame_of(given).set_axis([first], axis=1))]
    is_sparse = first.startswith(SPARSE)
    table = table_of(frame_of(given, is_sparse))
    if not isinstance(given, pd.DataFrame):
        if is_sparse and table.find(first) is None:
            raise InputError(f"The matrix has {np.shape(given)[1]:,} columns. Give those of training, {first}.")
        if table.find(first) is None:
            raise InputError("This model was trained on named columns. Give a DataFrame or a file, not an array.")
        if table.frame.shape[1] != encoding.width:
            raise InputError(f"The array has {table.frame.shape[1]} columns. Give the {encoding.width} of training.")
    return [table]


def made_up(encoding: TableEncoding) -> Inputs:
    layout, random = Layout.of(encoding), np.random.default_rng(0)
    numbers, flags = random.normal(size=(32, layout.numbers)), random.integers(2, size=(32, layout.flags))
    codes = np.floor(random.random((32, len(layout.levels))) * layout.levels)
    vectors = random.normal(size=(32, layout.size - layout.plain_size)) / 20
    bags = None
    if size := sum(bag.size for bag in layout.bags):
        starts = starts_of(np.arange(32) % 8)
        terms, weights = random.integers(size, size=starts[-1], dtype=np.int32), random.random(starts[-1], np.float32)
        bags = Bags(starts, terms, weights, size)
    return inputs_of(np.hstack([numbers, flags, codes, vectors]).astype(np.float32), bags)


def texts(encoded: Encoded) -> dict[str, pd.Categorical]:
    bagged = [(read, kinds.KINDS[read.column.kind].bagging) for read in encoded.values if read.column.vocabulary]
    return {read.column.name: read.values[encoded.rows] for read, bagging in bagged if bagging and bagging.of_words}


def _images(values: list[Read], rows: np.ndarray) -> list[Path | None]:
    """Those of the first column that has any."""
    for read in values:
        if read.files:
            return [read.files[name] if name else None for name in read.values[rows]]
    return []


def _joined(parts: list[Any]) -> Any:
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pd.api.types.union_categoricals(parts)


def _key(read: Read, values: Any) -> Key:
    return key_of(values, kinds.KINDS[read.column.kind].is_open)


INPUT = Input(copies, fit, refit, read, compare, encode, shape, fingerprint, keys, read_new, RowReader, made_up, texts)
