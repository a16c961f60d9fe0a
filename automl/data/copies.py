"""Rows that stand more than once, told apart from rows that coincide by nature."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

_UNLIKELY = 0.05  # the twins that a row would have by chance, below which a twin is a copy
_FEW_VALUES = 12
_MANY_PATTERNS = 100
_FILLED = 0.01  # of all possible rows. Where more occur, a table of such columns repeats itself by nature


class Key(NamedTuple):
    """One column's values as read, hashed."""

    hashes: np.ndarray
    is_open: bool = False  # like a sentence, a picture or a long fraction, where two are never the same by chance


def key_of(values: np.ndarray | pd.Categorical, is_open: bool = False) -> Key:
    if isinstance(values, pd.Categorical):
        names = np.array([name.casefold() for name in values.categories.tolist()], object)
        return Key(pd.util.hash_array(names, categorize=False)[values.codes], is_open)
    if values.dtype == object:
        return key_of(pd.Categorical(values), is_open)
    return Key(pd.util.hash_array(np.nan_to_num(values + 0.0, nan=np.inf)), is_open or _is_fine(values))


def _is_fine(numbers: np.ndarray) -> bool:
    """Whether they have so many digits that most possible values between them do not occur."""
    sample = numbers[:: 1 + len(numbers) // 10_000]
    gaps = np.diff(np.unique(sample[~np.isnan(sample)]))
    return len(gaps) >= _MANY_PATTERNS and bool(np.median(gaps) > 20 * gaps.min())


def joined(first: Iterable[Key], second: Iterable[Key]) -> Iterable[Key]:
    """The keys of two sets of rows, one after the other."""
    return (Key(np.concatenate([a.hashes, b.hashes]), a.is_open) for a, b in zip(first, second, strict=True))


def row_hashes(keys: Iterable[Key]) -> np.ndarray:
    hashes = np.zeros(1, np.uint64)
    for key in keys:
        hashes = _mixed(hashes, key)
    return hashes


def copy_codes(keys: Iterable[Key], answers: np.ndarray, needs_same_answer: bool = False) -> np.ndarray | None:
    """A code for each row, which its copies share. None when there are none, mostly known after a few keys."""
    inputs, hashes = [], np.zeros(1, np.uint64)
    for key in keys:
        inputs.append(key)
        hashes = _mixed(hashes, key)
        if pd.Index(hashes).is_unique:
            return None
    if not inputs:
        return None
    # Where equal inputs alone could be chance, equal answers as well may not be.
    by_inputs = None if needs_same_answer else _copies(inputs, has_answer=False)
    return _copies([*inputs, key_of(answers)], has_answer=True) if by_inputs is None else by_inputs


def _copies(keys: Sequence[Key], has_answer: bool) -> np.ndarray | None:
    patterns = pd.factorize(row_hashes(keys))[0]
    is_repeated = np.bincount(patterns) > 1
    has_many = has_answer and len(is_repeated) >= _MANY_PATTERNS
    twins = _twins_by_chance(keys, patterns)
    is_unlikely = twins < _UNLIKELY
    if has_many and (twins < 1).any() and is_repeated[twins < 1].mean() > 0.5:  # most were copied
        is_unlikely = twins < 1
    is_copied, expected = is_unlikely & is_repeated, twins[is_unlikely].sum() / 2
    if is_copied.sum() <= 3 * expected + 4 * np.sqrt(expected):
        return None
    return pd.factorize(np.where(is_copied[patterns], patterns, -1 - np.arange(len(patterns))))[0]


def distinctive_rows(keys: Sequence[Key], total: int) -> np.ndarray:
    """A mask of the rows that other data would hardly hold by chance. They are a sample of `total` rows."""
    patterns = pd.factorize(row_hashes(keys))[0]
    return _twins_by_chance(keys, patterns)[patterns] * total / len(patterns) < _UNLIKELY / 5


def _mixed(hashes: np.ndarray, key: Key) -> np.ndarray:
    return hashes * np.uint64(1_000_003) + key.hashes


def _twins_by_chance(keys: Sequence[Key], patterns: np.ndarray) -> np.ndarray:
    """For each different row, how many rows would equal it if the columns were shuffled."""
    firsts = np.unique(patterns, return_index=True)[1]
    twins, sizes = np.full(len(firsts), float(len(firsts))), []
    for key in keys:
        codes = pd.factorize(key.hashes[firsts])[0]
        counts = np.bincount(codes)
        twins *= counts[codes] / len(firsts)
        if key.is_open:
            twins[counts[codes] == 1] = 0
        sizes.append(np.inf if key.is_open else len(counts))
    # Related columns coincide far more often than shuffled ones, which matters where there is little room.
    is_coarse = max(sizes) <= _FEW_VALUES and np.log(sizes).sum() < np.log(len(firsts) / _FILLED)
    return np.full(len(firsts), np.inf) if is_coarse else twins
