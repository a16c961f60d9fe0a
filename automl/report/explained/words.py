"""Which common words drive a model's predictions."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from automl.data.bags import ngrams
from automl.data.bags.rows import Inputs
from automl.data.read.cells import strings
from automl.predictor.predictor import Predictor
from automl.report.explained.placing import encoded_alone, placed
from automl.spec.encoding import Column, TableEncoding

_LEAST_ROWS = 10  # of a word, for it to be shown
_TRIED, _SHOWN = 1500, 8  # words in all, and for each class
_SAMPLE_CHARACTERS = 5_000_000
_BACKGROUNDS = 4  # test rows, which supply the other columns


class Drivers(NamedTuple):
    column: str
    words: list[tuple[str, list[str]]]  # for each class, or for a higher and a lower number


def drivers(
    predictor: Predictor, encoding: TableEncoding, column: Column, texts: pd.Categorical, test: Inputs
) -> Drivers:
    """Each common word stands alone in the column, and is ranked by what the model then predicts."""
    words, target = _common_words(texts), predictor.target
    if len(words) < 2:
        return Drivers(column.name, [])
    backgrounds = np.unique(np.linspace(0, len(test) - 1, _BACKGROUNDS if len(encoding.columns) > 1 else 1).astype(int))
    alone = encoded_alone(encoding, column, pd.Categorical(pd.array(words, "str")))
    not_numbers = slice(len(column.scales), None)  # so the rows keep their usual lengths
    predictions = [
        predictor.predict_encoded(placed(test[np.full(len(words), row)], alone, encoding, column, not_numbers))
        for row in backgrounds
    ]
    if target.classes:
        logs = np.log(np.clip(predictions, 1e-30, None)).mean(axis=0)
        names, lifts = target.classes, logs - logs.mean(axis=1, keepdims=True)
    else:
        names, lifts = ("higher", "lower"), np.outer(np.mean(predictions, axis=0), [1, -1])
    lifts = lifts - np.median(lifts, axis=0)
    ranked = [
        (name, [words[word] for word in np.argsort(-lift)[:_SHOWN] if lift[word] > lift.max() / 3])
        for name, lift in zip(names, lifts.T, strict=True)
    ]
    return Drivers(column.name, [(name, own) for name, own in ranked if own])


def _common_words(texts: pd.Categorical) -> list[str]:
    """Of those in ten different texts. One person's name can stand in many rows of the same text."""
    different = texts.categories[np.flatnonzero(np.bincount(texts.codes))].to_series()
    different = different[:: 1 + int(different.str.len().sum()) // _SAMPLE_CHARACTERS]
    counts = Counter(word for words in ngrams.words_of(strings(different)) for word in set(words))
    common = [word for word, count in counts.items() if count >= _LEAST_ROWS and re.search(r"[^\W\d]", word)]
    return sorted(common, key=lambda word: (-counts[word], word))[:_TRIED]
