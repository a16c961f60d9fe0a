"""Sparse rows, in NumPy alone. SciPy would be a quarter of an environment that only predicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Bags:
    """A bag of weighted terms for each row. Like an array, it has a length and takes an index of rows."""

    starts: np.ndarray  # of each row's entries, and then their end
    terms: np.ndarray  # int32
    weights: np.ndarray  # float32
    size: int  # the number of possible terms

    @classmethod
    def of(cls, matrix: Any) -> Bags:
        """From a `csr_array`."""
        return cls(matrix.indptr, matrix.indices, matrix.data, matrix.shape[1])

    def matrix(self) -> Any:
        """As a `csr_array`, (rows, size)."""
        from scipy import sparse

        starts = self.starts.astype(np.int32) if len(self.terms) < 2**31 else self.starts  # else the terms are widened
        return sparse.csr_array((self.weights, self.terms, starts), (len(self), self.size))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: np.ndarray | slice) -> Bags:
        firsts = self.starts[:-1][rows]
        counts = self.starts[1:][rows] - firsts
        entries = _ranges(firsts, counts)
        return Bags(starts_of(counts), self.terms[entries], self.weights[entries], self.size)

    @property
    def counts(self) -> np.ndarray:
        """Of each row's entries."""
        return np.diff(self.starts)

    @property
    def rows(self) -> np.ndarray:
        """That of each entry."""
        return np.repeat(np.arange(len(self)), self.counts)


def starts_of(counts: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def stacked(parts: Sequence[Bags], size: int) -> Bags:
    """The rows of each in turn."""
    counts = np.concatenate([np.empty(0, np.int64), *(part.counts for part in parts)])
    terms = np.concatenate([np.empty(0, np.int32), *(part.terms for part in parts)])
    weights = np.concatenate([np.empty(0, np.float32), *(part.weights for part in parts)])
    return Bags(starts_of(counts), terms, weights, size)


def side_by_side(parts: Sequence[Bags]) -> Bags:
    """The same rows, with the terms of each part numbered after those of the one before."""
    if len(parts) == 1:
        return parts[0]
    starts = starts_of(np.sum([part.counts for part in parts], axis=0))
    terms, weights = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    free, size = starts[:-1], 0
    for part in parts:
        entries = _ranges(free, part.counts)
        terms[entries], weights[entries] = part.terms + size, part.weights
        free, size = free + part.counts, size + part.size
    return Bags(starts, terms, weights, size)


def _ranges(firsts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`range(first, first + count)` for each, end to end."""
    ranges = np.repeat(firsts - starts_of(counts)[:-1], counts)
    ranges += np.arange(len(ranges))
    return ranges
