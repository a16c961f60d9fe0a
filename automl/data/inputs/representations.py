"""Give the columns of text and of images their vocabularies and embeddings, as far as the study can afford them."""

from collections.abc import Collection, Sequence

import numpy as np

from automl.data.columns import KINDS
from automl.data.columns.kind import Read
from automl.data.encoders.allowance import Allowance
from automl.data.read import images
from automl.spec.contents import Embedding

_WEIGHTS = 4_000_000  # that a network has for all terms together. Each costs time in every step, and room in the store
_WEIGHTS_A_ROW = 2  # more, as many rows train in larger batches
_LEAST_TERMS = 4_000  # however many classes and folds there are
_MOST_TERMS = 300_000
_SIZE_SHARE = 0.5  # of --max-parameters


def represented(
    columns: Sequence[Read], training: np.ndarray, allowance: Allowance, weights: int, named_text: Collection[str]
) -> list[Read]:
    """`weights` is the number that each term costs."""
    settings, embeddings = allowance.settings, {}
    for read in sorted(columns, key=lambda read: bool(read.files)):  # images last: they take what time is left
        embeddings[read.column.name] = _embedding(read, training, allowance, read.column.name in named_text)

    has_ngrams = not settings.is_plain and settings.space.get("ngrams") != (False,)
    baggings = {
        read.column.name: bagging
        for read in columns
        if (bagging := KINDS[read.column.kind].bagging)
        and (has_ngrams or not bagging.of_words)
        and bagging.is_wanted(read.values[training])
    }
    affordable = _WEIGHTS + _WEIGHTS_A_ROW * len(training)
    terms = min(
        np.clip(affordable // weights, _LEAST_TERMS, _MOST_TERMS), _SIZE_SHARE * allowance.parameters_left / weights
    )
    found = []
    for read in columns:
        bagging = baggings.get(read.column.name)
        vocabulary = bagging.fit(read.values[training], int(terms) // len(baggings)) if bagging else None
        column = read.column.replace(vocabulary=vocabulary, embedding=embeddings[read.column.name])
        found.append(read._replace(column=column))
    return found


def _embedding(read: Read, training: np.ndarray, allowance: Allowance, is_named_text: bool) -> Embedding | None:
    what = f"the column {read.column.name!r}"
    if paths := [path for name, path in read.files.items() if name]:
        learned = [read.files[name] for name in read.values[training].unique() if name]
        deep_range = images.fit_encoding(learned or paths, 1).deep_range
        sample = paths[:: 1 + len(paths) // 50]
        return allowance.for_images(what, sample, len(paths), deep_range) or Embedding(
            encoder=None, deep_range=deep_range
        )
    if allowance.settings.is_plain:
        return None
    if is_named_text or KINDS[read.column.kind].is_prose(read.values[training]):
        texts = [text for text in read.values.categories.tolist() if text]
        return allowance.for_texts(what, texts) if texts else None
    return None
