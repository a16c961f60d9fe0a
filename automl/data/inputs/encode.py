"""Columns' values become encoded rows. Training, files and single rows all come through here."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from automl.data.bags.bags import side_by_side
from automl.data.bags.rows import Inputs, inputs_of
from automl.data.columns import KINDS
from automl.data.columns.kind import Listed, is_missing
from automl.data.encoders.contents import Contents
from automl.spec.contents import Embedding
from automl.spec.encoding import Column, TableEncoding
from automl.spec.layout import Layout

_CLIP = 3.0


class Given(NamedTuple):
    """What one column holds."""

    values: Listed
    rows: np.ndarray | slice  # the index that gives each row its value
    files: Mapping[str, Path | bytes]  # where the values stand for those


def encode_rows(
    encoding: TableEncoding, layout: Layout, columns: Iterable[Given], count: int
) -> tuple[Inputs, list[Contents]]:
    """The rows without their vectors, and what encoders must make those of."""
    matrix, bags, contents = np.empty((layout.plain_size, count), np.float32), [], []
    for column, given in zip(encoding.columns, columns, strict=True):
        kind = KINDS[column.kind]
        if column.vocabulary and kind.bagging:
            bags.append(kind.bagging.apply(column.vocabulary, given.values)[given.rows])
        if column.embedding:
            contents.append(_contents(column.embedding, given))
        features = kind.apply(column, given.values)
        numbers = [_clipped(number, encoding) for number in features.numbers]
        positions = layout.slots[column.name].positions
        for position, feature in zip(positions, [*numbers, *features.flags, *features.codes], strict=True):
            matrix[position] = feature[given.rows]
    return inputs_of(np.ascontiguousarray(matrix.T), side_by_side(bags) if bags else None), contents


def decoded(encoding: TableEncoding, column: Column, encoded: Any, part: str = "value") -> Any:
    """The numbers that encoded values of this column stand for."""
    scaled = encoded / np.maximum(1 - (encoded / _CLIP) ** 2, 1e-12) ** 0.5 if encoding.smooth_clip else encoded
    return column.scales[part].center + scaled * column.scales[part].spread


def _clipped(scaled: np.ndarray, encoding: TableEncoding) -> np.ndarray:
    scaled = np.minimum(np.maximum(scaled, -1e6), 1e6)
    return scaled / np.sqrt(1 + (scaled / _CLIP) ** 2) if encoding.smooth_clip else scaled


def _contents(embedding: Embedding, given: Given) -> Contents:
    names, is_blank = list(filter(None, given.values)), is_missing(given.values)
    codes = np.where(is_blank, -1, np.cumsum(~is_blank) - 1)[given.rows]
    return Contents(embedding, [given.files[name] for name in names] if given.files else names, codes)
