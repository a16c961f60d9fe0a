"""Short text. The network gets its length, and a flag for each common word."""

from collections import Counter

import numpy as np
import pandas as pd

from automl.data.columns import measures
from automl.data.columns.kind import Dropped, Features, Fitted, Kind, Sample, is_missing, read_as_written
from automl.spec.encoding import Column

_MAX_WORDS = 48
_WORD = r"[^\W\d_]+"


def detect(sample: Sample) -> bool:
    """Anything but an id, which is one word and differs in every row."""
    is_one_word = sum(" " not in cell for cell in sample.written) > 0.9 * len(sample.written)
    return not (is_one_word and sample.distinct > 0.95 * sample.filled)


def fit(column: Column, values: pd.Categorical, plain: bool) -> Fitted | Dropped:
    column = column.replace(words=_common_words(values))
    fitted = measures.fit(column, _parts(values), is_missing(values), plain, as_codes=False)
    if isinstance(fitted, Fitted):
        return fitted
    return Fitted(column) if column.words else Dropped("no word or value repeats enough")


def apply(column: Column, values: pd.Categorical) -> Features:
    features, found = measures.apply(column, _parts(values), is_missing(values)), _word_sets(values)
    words = [np.array([word in words for words in found])[values.codes] for word in column.words]
    return features._replace(flags=[*features.flags, *words])


def describe(column: Column) -> list[str]:
    return [f"{len(column.words)} common words"]


def _parts(values: pd.Categorical) -> measures.Parts:
    return {"length": values.categories.str.len().to_numpy(np.float64)[values.codes]}


def _word_sets(values: pd.Categorical) -> list[set[str]]:
    return [set(words) for words in values.categories.str.slice(0, 1000).str.casefold().str.findall(_WORD)]


def _common_words(values: pd.Categorical) -> tuple[str, ...]:
    counts: Counter[str] = Counter()
    rows_of_each = np.bincount(values.codes, minlength=len(values.categories))
    for words, rows in zip(_word_sets(values), rows_of_each, strict=True):
        counts.update(dict.fromkeys(words, int(rows)))
    least = max(10, len(values) / 50)
    common = [word for word in counts if least <= counts[word] < len(values)]
    return tuple(sorted(common, key=lambda word: (-counts[word], word))[:_MAX_WORDS])


KIND = Kind(detect, read_as_written, fit, apply, describe, is_open=True)
