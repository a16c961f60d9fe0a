"""The rows of a sparse matrix. The network gets them as bags, like the n-grams of a text."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from automl.data.bags.bags import Bags
from automl.data.bags.vocabulary import commonest, vocabulary_of, weighted
from automl.data.columns import measures
from automl.data.columns.kind import Apart, Bagging, Dropped, Features, Fitted, Kind, Read, Sample, is_missing, listed
from automl.data.read import cells, sparse_rows
from automl.data.read.table import Table
from automl.spec.contents import Vocabulary
from automl.spec.encoding import Column

_FILLED, _MOST_NUMBERS = 0.9, 100
_LARGEST = 100.0  # of a weighted value, where a usual row has a length of 1


def detect(sample: Sample) -> bool:
    return sample.is_spelled_like(sparse_rows.ROW)


def read(table: Table, name: str, column: Column) -> Read:
    written = cells.strings(table.frame[name])
    rows, is_unreadable = _rows(written)
    rows = rows.dictionary_encode()
    values = pd.Categorical.from_codes(rows.indices.to_numpy(), pd.Index(pd.array(rows.dictionary, "str")))
    return Read(column, values, table.frame[name][is_unreadable])


def read_apart(column: Column, given: Sequence[object]) -> Apart:
    rows, is_unreadable = _rows(cells.array_of(list(map(cells.text_of, given))))
    return Apart(rows.to_pylist(), np.flatnonzero(is_unreadable).tolist())


def fit(column: Column, values: pd.Categorical, plain: bool) -> Fitted | Dropped:
    """Beside the bag, a column of the matrix that nearly every row fills is a number like any other."""
    bags = _each_bag(values)
    terms, rows = np.unique(bags.terms, return_counts=True)
    numbers = terms[commonest(rows, _MOST_NUMBERS, math.ceil(_FILLED * len(values)))]
    parts = _parts(bags, [f"x{term}" for term in numbers])
    return measures.fit(column, parts, is_missing(values), plain, as_codes=False)


def apply(column: Column, values: list[str]) -> Features:
    parts = _parts(_bags(values), [name for name in column.scales if name != "count"])
    return measures.apply(column, parts, is_missing(values))


def fit_terms(values: pd.Categorical, limit: int) -> Vocabulary | None:
    """A column whose values pass 1 is scaled down to that, and then all so that a usual row has a length of 1."""
    bags = _each_bag(values)
    terms, places, rows = np.unique(bags.terms, return_inverse=True, return_counts=True)
    largest = np.ones(len(terms))
    np.maximum.at(largest, places, np.abs(bags.weights))
    length = np.sqrt(np.sum((bags.weights / largest[places]) ** 2) / len(values))
    kept = commonest(rows, limit, 2)
    return vocabulary_of(terms[kept], 1 / (largest[kept] * length), limit, rows[kept].sum() / len(values))


def apply_terms(vocabulary: Vocabulary, values: list[str]) -> Bags:
    bags = weighted(vocabulary, _bags(values))
    return replace(bags, weights=bags.weights.clip(-_LARGEST, _LARGEST))


def describe(column: Column) -> list[str]:
    return [f"{column.vocabulary.size:,} columns in use"] if column.vocabulary else []


def _rows(written: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """With "" for a cell that is no row, and which of those hold something."""
    is_row = cells.matches(written, sparse_rows.ROW.pattern)
    return pc.if_else(is_row, written, ""), ~is_row & cells.is_filled(written)


def _bags(values: list[str]) -> Bags:
    return Bags(*sparse_rows.parsed(cells.array_of(values)), sparse_rows.MAX_COLUMNS)


def _each_bag(values: pd.Categorical) -> Bags:
    distinct, rows = listed(values)
    return _bags(distinct)[rows]


def _parts(bags: Bags, numbers: list[str]) -> measures.Parts:
    parts, rows = {"count": bags.counts.astype(np.float64)}, bags.rows
    for name in numbers:
        own = bags.terms == int(name.removeprefix("x"))
        parts[name] = np.bincount(rows[own], bags.weights[own], len(bags)).astype(np.float64)
    return parts


KIND = Kind(
    detect,
    read,
    read_apart,
    fit,
    apply,
    describe,
    is_open=True,
    schema=lambda column: {"type": ["string", "null"], "pattern": f"^({sparse_rows.ROW.pattern})?$"},
    bagging=Bagging(fit_terms, apply_terms, of_words=False),
)
