"""Texts as bags of hashed words, pairs of words, and runs of characters.

Studies store the hashes, so nothing that `counts` does may change.
"""

import itertools
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from automl.data.bags.bags import Bags

BUCKETS = 2**20  # for each of the three sorts of term
WORDS, CHARACTERS, PAIRS = range(3)
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"  # scripts, for RE2

_RUNS = (3, 4)  # characters, counting the spaces around a word
_CHUNK = 2**18  # characters
_BASE = 0x9E3779B97F4A7C15
_MIX = np.uint64(0xD6E8FEB86659FD93)
_SPACE = ord(" ")


def spaced(texts: pa.Array) -> pa.Array:
    """In lower case, with one space on both sides of each word.

    A sign counts as a word. So does each character of a script without spaces, whose words are then found as pairs.
    """
    apart = pc.replace_substring_regex(pc.utf8_lower(texts), rf"([{_UNSPACED}]\pM*|[^\pL\pN\pM\s])", r" \1 ")
    space, nothing = pa.scalar(" ", texts.type), pa.scalar("", texts.type)
    return pc.replace_substring_regex(pc.binary_join_element_wise(nothing, apart, nothing, space), r"\s+", " ")


def words_of(texts: pa.Array) -> Iterator[list[str]]:
    """As a reader would see them: in a script without spaces, each two neighbouring characters."""
    for text in pc.replace_substring_regex(spaced(texts), rf"([{_UNSPACED}]\pM*) ", "\\1\t ").to_pylist():
        words = text.split(" ")[1:-1]
        pairs = [
            first[:-1] + second[:-1] for first, second in itertools.pairwise(words) if first[-1] == second[-1] == "\t"
        ]
        yield [*(word for word in words if word[-1] != "\t"), *pairs]


def count_words(texts: pa.Array) -> np.ndarray:
    """With emoji but no other signs, and taking two characters for a word in a script without spaces."""
    unspaced = pc.count_substring_regex(texts, f"[{_UNSPACED}]").to_numpy()
    return np.maximum(pc.count_substring_regex(texts, r"\S*[\pL\pN]\S*|\p{So}").to_numpy(), unspaced / 2)


def counts(texts: pa.Array, has_characters: bool) -> Iterator[Bags]:
    """How often each text has each term, of `3 * BUCKETS` possible ones, a few texts at a time."""
    ends = np.cumsum(pc.utf8_length(texts).to_numpy() + 2)
    start = 0
    while start < len(texts):
        stop = int(np.searchsorted(ends, ends[start] + _CHUNK, side="right"))
        yield _counts(spaced(texts[start:stop]).to_pylist(), has_characters)
        start = stop


def _counts(texts: list[str], has_characters: bool) -> Bags:
    points = np.frombuffer("".join(texts).encode("utf-32-le"), "<u4")
    rows = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    spaces = np.flatnonzero(points == _SPACE)
    spans = [(WORDS, spaces[:-1], spaces[1:]), (PAIRS, spaces[:-2], spaces[2:])]  # each from its first to its last
    if has_characters:
        spaces_so_far = np.cumsum(points == _SPACE)
        for length in _RUNS:
            first = np.arange(len(points) - length + 1)
            first = first[spaces_so_far[first + length - 2] == spaces_so_far[first]]  # within one word
            spans.append((CHARACTERS, first, first + length - 1))

    hashes, found = _SpanHashes(points), []
    for sort, first, last in spans:
        within = rows[first] == rows[last]
        found.append(3 * BUCKETS * rows[first[within]] + sort * BUCKETS + hashes.of(first[within], last[within]))
    cells, times = np.unique(np.concatenate(found), return_counts=True)
    starts = np.searchsorted(cells, 3 * BUCKETS * np.arange(len(texts) + 1))
    terms = cells % (3 * BUCKETS)
    return Bags(starts, terms.astype(np.int32), times.astype(np.float32), 3 * BUCKETS)


class _SpanHashes:
    """A polynomial hash modulo 2**64, which for any span is the difference of two running sums."""

    def __init__(self, points: np.ndarray) -> None:
        self._powers = np.cumprod(np.full(len(points), _BASE, np.uint64))
        inverses = np.cumprod(np.full(len(points), pow(_BASE, -1, 2**64), np.uint64))
        self._sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(points * inverses)])

    def of(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        hashes = (self._sums[last + 1] - self._sums[first]) * self._powers[last]
        mixed = (hashes ^ (hashes >> np.uint64(32))) * _MIX
        return (mixed // np.uint64(2**64 // BUCKETS)).astype(np.int64)
