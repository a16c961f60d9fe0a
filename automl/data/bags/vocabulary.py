"""Which terms of a bag a model keeps, and what each weighs."""

import base64
import functools
import zlib

import numpy as np

from automl.data.bags.bags import Bags, starts_of
from automl.spec.contents import Vocabulary


def commonest(rows: np.ndarray, limit: int, least: int) -> np.ndarray:
    """In ascending order, the positions of at most `limit` of the largest counts that reach `least`."""
    common = np.flatnonzero(rows >= least)
    return np.sort(common[np.argsort(-rows[common], kind="stable")[:limit]])


def vocabulary_of(terms: np.ndarray, weights: np.ndarray, limit: int, entries: float) -> Vocabulary | None:
    """`terms` is in ascending order. The steps between them and their weights are compressed into text."""
    if not len(terms):
        return None
    content = np.diff(terms, prepend=0).astype("<u4").tobytes() + weights.astype("<f4").tobytes()
    packed = base64.b64encode(zlib.compress(content)).decode()
    return Vocabulary(size=len(terms), limit=limit, packed=packed, entries=round(entries, 1))


def weighted(vocabulary: Vocabulary, bags: Bags) -> Bags:
    """Bags of all possible terms as those of the vocabulary alone, each times its weight."""
    terms, weights = _unpacked(vocabulary.packed, vocabulary.size)
    places = np.searchsorted(terms, bags.terms).clip(max=len(terms) - 1)
    is_kept = terms[places] == bags.terms
    places = places[is_kept].astype(np.int32)
    kept_weights = (bags.weights[is_kept] * weights[places]).astype(np.float32)
    return Bags(starts_of(is_kept)[bags.starts], places, kept_weights, len(terms))


@functools.lru_cache(64)
def _unpacked(packed: str, size: int) -> tuple[np.ndarray, np.ndarray]:
    content = zlib.decompressobj().decompress(base64.b64decode(packed), 8 * size)
    return np.cumsum(np.frombuffer(content, "<u4", size), dtype=np.int64), np.frombuffer(content, "<f4", size, 4 * size)
