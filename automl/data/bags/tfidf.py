"""A column of strings as bags of n-grams, in which a rarer one weighs more (TF-IDF)."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from automl.data.bags import ngrams
from automl.data.bags.bags import Bags, stacked
from automl.data.bags.vocabulary import commonest, vocabulary_of, weighted
from automl.data.read.cells import array_of, strings
from automl.spec.contents import Vocabulary

_LEAST_ROWS = 2  # of a term. One of a single row teaches nothing
_LEAST_ROWS_OF_A_RUN = 10  # all runs can be tried against their hashes, and overlapping ones would spell a rare word
_WORD_WORTH = 10  # where not all terms fit: a word says more than a pair or a run that is as common
_MOST_CHARACTERS = 5_000_000  # in a column. With more, words do as well alone, in a fifth of the time and memory


def fit(values: pd.Categorical, limit: int) -> Vocabulary | None:
    values = values.remove_unused_categories()
    texts, repeats = strings(values.categories.to_series()), np.bincount(values.codes)
    has_characters = bool(pc.utf8_length(texts).to_numpy() @ repeats <= _MOST_CHARACTERS)
    rows, start = np.zeros(3 * ngrams.BUCKETS, np.int32), 0
    for counts in ngrams.counts(texts, has_characters):
        own = repeats[start : start + len(counts)].astype(np.int32)
        np.add.at(rows, counts.terms, np.repeat(own, counts.counts))
        start += len(counts)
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


def apply(vocabulary: Vocabulary, texts: list[str]) -> Bags:
    """Without its pairs, which a network may leave out, each row has a length of 1."""
    parts = []
    for counts in ngrams.counts(array_of(texts), vocabulary.has_characters):
        bags = weighted(vocabulary, replace(counts, weights=1 + np.log(counts.weights)))
        is_single, rows = bags.terms < vocabulary.size - vocabulary.pairs, bags.rows
        lengths = np.sqrt(np.maximum(np.bincount(rows, bags.weights**2 * is_single, len(bags)), 1))
        parts.append(replace(bags, weights=(bags.weights / lengths[rows]).astype(np.float32)))
    return stacked(parts, vocabulary.size)
