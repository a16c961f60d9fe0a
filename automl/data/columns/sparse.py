"""The rows of a sparse matrix. The network gets them as bags, like the n-grams of a text."""

import math
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse

from automl.data.bags.vocabulary import commonest, vocabulary_of, weighted
from automl.data.columns import measures
from automl.data.columns.kind import Bagging, Dropped, Features, Fitted, Kind, Read, Sample, is_missing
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
    is_row = pc.match_substring_regex(written, f"^{sparse_rows.ROW.pattern}$")
    rows = pc.if_else(is_row, written, "").dictionary_encode()
    values = pd.Categorical.from_codes(rows.indices.to_numpy(), pd.Index(pd.array(rows.dictionary, "str")))
    return Read(column, values, table.frame[name][~cells.mask(is_row) & cells.is_filled(written)])


def fit(column: Column, values: pd.Categorical, plain: bool) -> Fitted | Dropped:
    """Beside the bag, a column of the matrix that nearly every row fills is a number like any other."""
    terms, rows = np.unique(_matrix(values).indices, return_counts=True)
    numbers = terms[commonest(rows, _MOST_NUMBERS, math.ceil(_FILLED * len(values)))]
    return measures.fit(
        column, _parts(values, [f"x{term}" for term in numbers]), is_missing(values), plain, as_codes=False
    )


def apply(column: Column, values: pd.Categorical) -> Features:
    return measures.apply(
        column, _parts(values, [name for name in column.scales if name != "count"]), is_missing(values)
    )


def fit_terms(values: pd.Categorical, limit: int) -> Vocabulary | None:
    """A column whose values pass 1 is scaled down to that, and then all so that a usual row has a length of 1."""
    matrix = _matrix(values)
    terms, places, rows = np.unique(matrix.indices, return_inverse=True, return_counts=True)
    largest = np.ones(len(terms))
    np.maximum.at(largest, places, np.abs(matrix.data))
    length = np.sqrt(np.sum((matrix.data / largest[places]) ** 2) / len(values))
    kept = commonest(rows, limit, 2)
    return vocabulary_of(terms[kept], 1 / (largest[kept] * length), limit, rows[kept].sum() / len(values))


def apply_terms(vocabulary: Vocabulary, values: pd.Categorical) -> Any:
    bags = weighted(vocabulary, _matrix(values))
    return sparse.csr_array((bags.data.clip(-_LARGEST, _LARGEST), bags.indices, bags.indptr), bags.shape)


def describe(column: Column) -> list[str]:
    return [f"{column.vocabulary.size:,} columns in use"] if column.vocabulary else []


def _matrix(values: pd.Categorical) -> Any:
    values = values.remove_unused_categories()
    return sparse_rows.parsed(cells.strings(values.categories.to_series()))[values.codes.astype(np.int32)]


def _parts(values: pd.Categorical, numbers: list[str]) -> measures.Parts:
    parts = {"count": values.categories.str.count("=").to_numpy(np.float64)[values.codes]}
    if numbers:
        entries = _matrix(values).tocoo()
        for name in numbers:
            own = entries.col == int(name.removeprefix("x"))
            parts[name] = np.bincount(entries.row[own], entries.data[own], len(values)).astype(np.float64)
    return parts


KIND = Kind(detect, read, fit, apply, describe, is_open=True, bagging=Bagging(fit_terms, apply_terms, of_words=False))
