"""A column of strings as bags of n-grams, in which a rarer one weighs more (TF-IDF)."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from automl.data.bags import ngrams
from automl.data.bags.vocabulary import commonest, vocabulary_of, weighted
from automl.data.read.cells import strings
from automl.spec.contents import Vocabulary

_LEAST_ROWS = 2  # of a term. One of a single row teaches nothing
_LEAST_ROWS_OF_A_RUN = 10  # all runs can be tried against their hashes, and overlapping ones would spell a rare word
_WORD_WORTH = 10  # where not all terms fit: a word says more than a pair or a run that is as common
_MOST_CHARACTERS = 5_000_000  # in a column. With more, words do as well alone, in a fifth of the time and memory


def fit(values: pd.Categorical, limit: int) -> Vocabulary | None:
    values = values.remove_unused_categories()
    texts, repeats = _texts(values), np.bincount(values.codes)
    has_characters = bool(pc.utf8_length(texts).to_numpy() @ repeats <= _MOST_CHARACTERS)
    rows, start = np.zeros(3 * ngrams.BUCKETS, np.int32), 0
    for counts in ngrams.counts(texts, has_characters):
        own = repeats[start : start + counts.shape[0]].astype(np.int32)
        np.add.at(rows, counts.indices, np.repeat(own, np.diff(counts.indptr)))
        start += counts.shape[0]
    rows[rows == len(values)] = 0
    worth = np.where(rows >= _LEAST_ROWS, rows, 0)
    words, runs = (worth[sort * ngrams.BUCKETS :][: ngrams.BUCKETS] for sort in (ngrams.WORDS, ngrams.CHARACTERS))
    words *= _WORD_WORTH
    runs[runs < _LEAST_ROWS_OF_A_RUN] = 0
    terms = commonest(worth, limit, _LEAST_ROWS)
    rarities = np.round(1 + np.log(len(values) / rows[terms]), 1)  # rounded, so that they compress
    vocabulary = vocabulary_of(terms, rarities, limit, rows[terms].sum() / len(values))
    pairs = int((terms // ngrams.BUCKETS == ngrams.PAIRS).sum())
    return vocabulary and vocabulary.replace(pairs=pairs, has_characters=has_characters)


def apply(vocabulary: Vocabulary, values: pd.Categorical) -> Any:
    """Without its pairs, which a network may leave out, each row has a length of 1."""
    values, parts = values.remove_unused_categories(), [sparse.csr_array((0, vocabulary.size), dtype=np.float32)]
    for counts in ngrams.counts(_texts(values), vocabulary.has_characters):
        counts.data = 1 + np.log(counts.data)
        bags = weighted(vocabulary, counts)
        squares = bags.power(2) @ (np.arange(vocabulary.size) < vocabulary.size - vocabulary.pairs)
        bags.data /= np.repeat(np.sqrt(np.maximum(squares, 1)), np.diff(bags.indptr))
        parts.append(bags)
    return sparse.vstack(parts, "csr")[values.codes.astype(np.int32)]


def _texts(values: pd.Categorical) -> pa.Array:
    return strings(values.categories.to_series())
