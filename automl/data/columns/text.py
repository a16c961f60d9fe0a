"""Free text. The network gets its length, a flag for each common word, its n-grams and an encoder's features."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from automl.data.bags import ngrams, tfidf
from automl.data.columns import measures
from automl.data.columns.kind import (
    Bagging,
    Dropped,
    Features,
    Fitted,
    Kind,
    Sample,
    apart_as_written,
    describe_contents,
    is_missing,
    listed,
    read_as_written,
    some_texts,
)
from automl.spec.encoding import Column

_MAX_WORDS = 48
_SAMPLE = 20_000  # rows, in which a common word is sure to show
_WORD = re.compile(r"[^\W\d_]+")


def detect(sample: Sample) -> bool:
    """Anything but an id, which is one word and differs in every row."""
    filled = [cell[:1000] for cell in sample.written if cell]
    is_one_word = (ngrams.count_words(pa.array(filled, pa.string())) < 2).sum() > 0.9 * len(filled)
    return not (is_one_word and sample.distinct > 0.95 * sample.filled)


def fit(column: Column, values: pd.Categorical, plain: bool) -> Fitted | Dropped:
    column = column.replace(words=_common_words(values[:: 1 + len(values) // _SAMPLE]))
    texts, rows = listed(values)
    fitted = measures.fit(column, {"length": _lengths(texts)[rows]}, is_missing(values), plain, as_codes=False)
    if isinstance(fitted, Fitted):
        return fitted
    return Fitted(column) if column.words else Dropped("no word or value repeats enough")


def is_prose(values: pd.Categorical) -> bool:
    texts = some_texts(values)
    return len(texts) > 0 and bool(ngrams.count_words(texts).mean() >= 2)


def apply(column: Column, texts: list[str]) -> Features:
    features = measures.apply(column, {"length": _lengths(texts)}, is_missing(texts))
    places, found = {word: place for place, word in enumerate(column.words)}, []
    for text, words in enumerate(_word_sets(texts) if places else ()):
        found += [places[word] * len(texts) + text for word in words if word in places]
    flags = np.zeros((len(places), len(texts)), bool)
    flags.flat[found] = True
    return features._replace(flags=[*features.flags, *flags])


def describe(column: Column) -> list[str]:
    return describe_contents(column) or [f"{len(column.words)} common words"]


def _lengths(texts: list[str]) -> np.ndarray:
    return np.array(list(map(len, texts)), np.float64)


def _word_sets(texts: list[str]) -> Iterator[set[str]]:
    return (set(_WORD.findall(text[:1000].casefold())) for text in texts)


def _common_words(values: pd.Categorical) -> tuple[str, ...]:
    counts: Counter[str] = Counter()
    values = values.remove_unused_categories()
    for words, rows in zip(_word_sets(values.categories.tolist()), np.bincount(values.codes), strict=True):
        counts.update(dict.fromkeys(words, int(rows)))
    least = max(10, len(values) / 50)
    common = [word for word in counts if least <= counts[word] < len(values)]
    return tuple(sorted(common, key=lambda word: (-counts[word], word))[:_MAX_WORDS])


KIND = Kind(
    detect,
    read_as_written,
    apart_as_written,
    fit,
    apply,
    describe,
    is_open=True,
    bagging=Bagging(tfidf.fit, tfidf.apply),
    is_prose=is_prose,
)
