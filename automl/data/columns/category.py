"""Categories: values that repeat. The network gets a code for each, or the n-grams of many untidy ones."""

import functools
from collections import Counter

import numpy as np
import pandas as pd

from automl.data.bags import ngrams, tfidf
from automl.data.columns.kind import (
    Bagging,
    Dropped,
    Features,
    Fitted,
    Kind,
    Sample,
    Tally,
    apart_as_written,
    describe_contents,
    is_missing,
    read_as_written,
    some_texts,
)
from automl.errors import InputError, counted, some
from automl.spec.encoding import Column
from automl.spec.notes import quoting

MAX_LEVELS = 2_000
_FEW_LEVELS = 32  # up to here, a value of two rows is a level
_FEW_ROWS = 100  # and below this, so is one of a single row
_MANY_VALUES = 100  # from here, a column with rare values is untidy whatever they look like
_FEW_VALUES = 12
_SENTENCE = 6  # words


def detect(sample: Sample) -> bool:
    return sample.repeats or isinstance(sample.dtype, pd.CategoricalDtype)


def fit(column: Column, values: pd.Categorical, plain: bool) -> Fitted | Dropped:
    counts = _without_slips({str(name): count for name, count in values.value_counts().items() if count})
    if len(counts) > _FEW_LEVELS:
        common = [name for name in counts if counts[name] >= 5]
    else:  # a value of a single row teaches nothing, and could be anyone's private remark
        common = [name for name in counts if counts[name] > 1 or name == "" or len(values) < _FEW_ROWS]
    levels = tuple(sorted(common, key=lambda name: (-counts[name], name.casefold(), name))[:MAX_LEVELS])
    open_ended = sum(counts[name] for name in levels) < 0.9 * len(values)
    if len(levels) + open_ended < 2:
        return Dropped("no value repeats enough" if len(values.categories) > 2 else "constant")
    column, written = column.replace(levels=levels, open_ended=open_ended), values.unique()
    slips = list(written[(np.array(_codes(column, written.tolist())) > 0) & ~written.isin(levels)])
    return Fitted(column, slips)


def is_untidy(values: pd.Categorical) -> bool:
    """Whether a new value is likely, and could resemble known ones: they share words, or many are rare."""
    counts = np.bincount(values.codes)
    counts, names = counts[counts > 0], [set(name.casefold().split()) for name in some_texts(values).to_pylist()]
    if len(counts) >= _MANY_VALUES and counts.min() < 5:
        return True
    uses = Counter(word for words in names for word in words)
    sharing = [words for words in names if len(words) > 1 and any(uses[word] > 1 for word in words)]
    return len(names) > _FEW_VALUES and 2 * len(sharing) >= len(names)


def is_prose(values: pd.Categorical) -> bool:
    return is_untidy(values) and bool(ngrams.count_words(some_texts(values)).mean() >= _SENTENCE)


def apply(column: Column, values: list[str]) -> Features:
    return Features(codes=[np.array(_codes(column, values))] if column.levels else [])


def describe(column: Column) -> list[str]:
    count = f"{sum(map(bool, column.levels)):,} values"
    return [f"{count} and rarer ones" if column.open_ended else count, *describe_contents(column)]


def is_unknown(column: Column, values: list[str]) -> np.ndarray | None:
    """None where new values are expected, and have their n-grams."""
    if column.vocabulary and (column.open_ended or not column.levels):
        return None
    codes = _codes(column, values)
    return None if all(codes) else (np.array(codes) == 0) & ~is_missing(values)


def compare(place: str, column: Column, tally: Tally) -> list[str]:
    unknown = tally.unusual
    if not unknown.count:
        return []
    finding = f"{place}: {counted(unknown.count, 'value is', 'values are')} unknown to the model"
    # A row or two with a new value is ordinary, even when the file has no other rows.
    if unknown.count > max(2, (tally.rows - tally.missing) / 2) and not (column.open_ended or column.vocabulary):
        raise InputError(
            f"{finding} ({some(unknown.examples)}), which is most of them. Training had {some(column.levels)}: "
            "use those."
        )
    return [quoting(finding, some(unknown.examples), ".")]


def _without_slips(counts: dict[str, int]) -> dict[str, int]:
    """A rare spelling beside a far commoner one is no level, and so counts as that one."""
    usual = {_folded(name): count for name, count in sorted(counts.items(), key=lambda pair: pair[1])}
    return {name: count for name, count in counts.items() if count >= 5 or 20 * count > usual[_folded(name)]}


def _codes(column: Column, values: list[str]) -> list[int]:
    """1-based positions in the levels. `PRO` is the trained `pro`, unless training had more than one spelling."""
    exact, folded = _lookups(column.levels)
    return [exact.get(name) or folded.get(_folded(name), 0) for name in values]


@functools.lru_cache(512)
def _lookups(levels: tuple[str, ...]) -> tuple[dict[str, int], dict[str, int]]:
    exact = {name: code for code, name in enumerate(levels, 1)}
    spellings = Counter(_folded(name) for name in exact)
    return exact, {_folded(name): code for name, code in exact.items() if spellings[_folded(name)] == 1}


def _folded(name: str) -> str:
    return name.casefold().removesuffix(".")


KIND = Kind(
    detect,
    read_as_written,
    apart_as_written,
    fit,
    apply,
    describe,
    is_unknown,
    compare,
    unusual=lambda column: f"unknown to the model, which knows {some(filter(None, column.levels))}",
    bagging=Bagging(tfidf.fit, tfidf.apply, is_untidy),
    is_prose=is_prose,
)
