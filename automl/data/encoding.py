"""Fit an encoding on training rows, and replay it on any rows."""

import itertools
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from automl.data.columns import Cells, Typed
from automl.spec.encoding import Column, Scale, TableEncoding
from automl.spec.recipe import Shape

MAX_LEVELS = 2_000
_FEW_LEVELS = 32  # up to here, even a value that occurs once is a level
_MAX_WHOLE_NUMBERS = 128
_MAX_WORDS = 48
_WORD = r"[^\W\d_]+"
_CLIP = 3.0


def fit_column(typed: Typed, rows: np.ndarray, plain: bool) -> Column | None:
    """Learn a column's encoding from the given rows. None when it tells them nothing."""
    column, cells = typed.column, typed.values[rows]
    if column.kind == "category":
        levels, open_ended = _levels(cells)
        informative = len(levels) + open_ended > 1
        return column.model_copy(update={"levels": levels, "open_ended": open_ended}) if informative else None

    parts = {name: part[~np.isnan(part)] for name, part in _parts(column, cells).items()}
    varying = {name: part for name, part in parts.items() if len(part) and part.min() < part.max()}
    missing = int(is_missing(cells).sum())
    if not varying and missing in (0, len(cells)):
        return None
    whole = {} if plain or column.kind == "text" else {name: _whole_numbers(part) for name, part in varying.items()}
    return column.model_copy(
        update={
            "scales": {name: _scale(part, plain) for name, part in varying.items()},
            "whole_numbers": {name: levels for name, levels in whole.items() if levels},
            "marks_missing": missing > 0,
            "words": _words(cells) if column.kind == "text" else (),
        }
    )


def layout(encoding: TableEncoding) -> tuple[int, int, tuple[int, ...]]:
    """The count of numbers, the count of flags, and how many codes each category has."""
    columns = encoding.columns
    levels = [
        len(known) + 1 for column in columns for known in (column.levels, *column.whole_numbers.values()) if known
    ]
    flags = sum(column.marks_missing + len(column.words) for column in columns)
    return sum(len(column.scales) for column in columns), flags, tuple(levels)


def table_shape(encoding: TableEncoding, outputs: int, members: int) -> Shape:
    numbers, flags, levels = layout(encoding)
    kinds = [
        column.kind for column in encoding.columns for known in (column.levels, *column.whole_numbers.values()) if known
    ]
    return Shape(
        inputs=(numbers + flags + len(levels),),
        outputs=outputs,
        members=members,
        numbers=numbers,
        flags=flags,
        levels=levels,
        integer_codes=tuple(index for index, kind in enumerate(kinds) if kind != "category"),
    )


def positions(encoding: TableEncoding) -> dict[str, list[int]]:
    """Where each column's values stand in an encoded row."""
    numbers, flags, _ = layout(encoding)
    blocks, found = [itertools.count(start) for start in (0, numbers, numbers + flags)], {}
    for column in encoding.columns:
        sizes = (
            len(column.scales),
            column.marks_missing + len(column.words),
            bool(column.levels) + len(column.whole_numbers),
        )
        found[column.name] = [next(block) for block, size in zip(blocks, sizes, strict=True) for _ in range(size)]
    return found


def category_codes(encoding: TableEncoding) -> dict[int, int]:
    """The position of each category column's code, with how many codes it has."""
    places = positions(encoding)
    return {places[column.name][0]: len(column.levels) + 1 for column in encoding.columns if column.levels}


def encode(encoding: TableEncoding, cells: Iterable[Cells], rows: int) -> np.ndarray:
    """Typed columns, in the encoding's order, as a float32 matrix: numbers, then flags, then codes."""
    numbers, flags, levels = layout(encoding)
    matrix = np.empty((numbers + flags + len(levels), rows), np.float32)
    next_number, next_flag, next_code = (iter(block) for block in np.split(matrix, [numbers, numbers + flags]))
    for column, values in zip(encoding.columns, cells, strict=True):
        if column.kind == "category":
            next(next_code)[:] = level_codes(column, values)
            continue
        parts = _parts(column, values)
        for name, scale in column.scales.items():
            scaled = np.nan_to_num((parts[name] - scale.center) / scale.spread).clip(-1e6, 1e6)
            next(next_number)[:] = scaled / np.sqrt(1 + (scaled / _CLIP) ** 2) if encoding.smooth_clip else scaled
        for name, known in column.whole_numbers.items():
            next(next_code)[:] = pd.Index(known).get_indexer(parts[name]) + 1
        if column.marks_missing:
            next(next_flag)[:] = is_missing(values)
        if column.words:
            found = _word_sets(values)
            for word in column.words:
                next(next_flag)[:] = np.array([word in words for words in found])[values.codes]
    return np.ascontiguousarray(matrix.T)


def decoded(encoding: TableEncoding, column: Column, encoded: float) -> float:
    """The number that an encoded value of this column stands for."""
    scaled = encoded / max(1 - (encoded / _CLIP) ** 2, 1e-12) ** 0.5 if encoding.smooth_clip else encoded
    return column.scales["value"].center + scaled * column.scales["value"].spread


def _parts(column: Column, cells: Cells) -> dict[str, np.ndarray]:
    """The numbers that a column stands for."""
    if column.kind == "number":
        return {"value": cells}
    if column.kind == "text":
        return {"length": cells.categories.str.len().to_numpy(np.float64)[cells.codes]}
    moments = pd.DatetimeIndex(pd.to_datetime(np.round(cells * 86_400), unit="s"))
    calendar = {"month": moments.month, "day": moments.day, "weekday": moments.day_of_week, "hour": moments.hour}
    return {"value": cells} | {name: part.to_numpy(np.float64) for name, part in calendar.items()}


def is_missing(cells: Cells) -> np.ndarray:
    return np.isnan(cells) if isinstance(cells, np.ndarray) else np.asarray(cells == "")


def _scale(part: np.ndarray, plain: bool) -> Scale:
    low, lower, median, upper, high = np.quantile(part, [0, 0.25, 0.5, 0.75, 1])
    if plain:
        return Scale(center=part.mean(), spread=part.std() or 1.0, low=low, high=high)
    # A column that is mostly one value has no interquartile range.
    spread = upper - lower if upper > lower else min(high - low, 2 * part.std())
    return Scale(center=median, spread=spread or 1.0, low=low, high=high)


def _whole_numbers(part: np.ndarray) -> tuple[float, ...]:
    """The values of a column such as the hour, where each may matter on its own."""
    if (part != np.round(part)).any():
        return ()
    distinct, counts = np.unique(part, return_counts=True)
    if not 2 < len(distinct) <= min(_MAX_WHOLE_NUMBERS, len(part) / 50):
        return ()
    return tuple(distinct[counts >= 5].tolist())


def _levels(cells: pd.Categorical) -> tuple[tuple[str, ...], bool]:
    counts = {str(name): count for name, count in cells.value_counts().items() if count}
    usual = {_folded(name): count for name, count in sorted(counts.items(), key=lambda pair: pair[1])}
    slips = {name for name, count in counts.items() if count < 5 and 20 * count <= usual[_folded(name)]}
    counts = {name: count for name, count in counts.items() if name not in slips}  # they count as the usual spelling
    least = 1 if len(counts) <= _FEW_LEVELS else 5
    common = sorted((name for name in counts if counts[name] >= least), key=lambda n: (-counts[n], n.casefold(), n))
    levels = tuple(common[:MAX_LEVELS])
    return levels, sum(counts[name] for name in levels) < 0.9 * len(cells)


def level_codes(column: Column, cells: pd.Categorical) -> np.ndarray:
    """1-based positions in the levels. `PRO` is the trained `pro`, unless training had more than one spelling."""
    exact = {name: code for code, name in enumerate(column.levels, 1)}
    spellings = Counter(_folded(name) for name in exact)
    folded = {_folded(name): code for name, code in exact.items() if spellings[_folded(name)] == 1}
    return np.array([exact.get(name) or folded.get(_folded(name), 0) for name in cells.categories])[cells.codes]


def respelled(column: Column, cells: pd.Categorical) -> list[str]:
    """The values that count as a level which is spelled a little differently."""
    written = cells.unique()
    return list(written[(level_codes(column, written) > 0) & ~written.isin(column.levels)])


def _folded(name: str) -> str:
    return name.casefold().removesuffix(".")


def _word_sets(cells: pd.Categorical) -> list[set[str]]:
    return [set(words) for words in cells.categories.str.slice(0, 1000).str.casefold().str.findall(_WORD)]


def _words(cells: pd.Categorical) -> tuple[str, ...]:
    """The words that are common enough to learn from."""
    counts: Counter[str] = Counter()
    for words, rows in zip(_word_sets(cells), np.bincount(cells.codes, minlength=len(cells.categories)), strict=True):
        counts.update(dict.fromkeys(words, int(rows)))
    least = max(10, len(cells) / 50)
    common = sorted((word for word in counts if least <= counts[word] < len(cells)), key=lambda w: (-counts[w], w))
    return tuple(common[:_MAX_WORDS])
