"""Cells that hold lists, as sets of tags. The network gets their number, and a flag for each common tag."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from automl.data.columns import measures
from automl.data.columns.kind import SCALARS, Apart, Dropped, Features, Fitted, Kind, Read, Sample, is_missing
from automl.data.read import cells
from automl.data.read.table import Table
from automl.spec.encoding import Column

_MAX_TAGS = 200
_LEAST_ROWS = 10  # of a tag, so that no rare one is readable in a model
_BETWEEN = "\x1f"  # a set of tags is one value, sorted and joined by this
_LIST = re.compile(r"\[.*\]|\{[^:]*\}|\(['\"].*\)|\(\)|set\(\)", re.DOTALL)
_TAG = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,'"][^,]*)""")


def detect(sample: Sample) -> bool:
    return sample.is_spelled_like(_LIST)


def read(table: Table, name: str, column: Column) -> Read:
    written = table.frame[name]
    codes, distinct = pd.factorize(written.map(cells.text_of) if written.dtype == object else cells.text(written))
    merged, sets = pd.factorize(pd.Index(read_apart(column, distinct.tolist()).values, dtype="str"))
    return Read(column, pd.Categorical.from_codes(merged[codes], sets))


def read_apart(column: Column, given: Sequence[object]) -> Apart:
    return Apart([_BETWEEN.join(sorted(_tags(cells.text_of(cell)))) for cell in given])


def fit(column: Column, values: pd.Categorical, plain: bool) -> Fitted | Dropped:
    counts: Counter[str] = Counter()
    sets = _sets(values.categories.tolist())
    for tags, rows in zip(sets, np.bincount(values.codes, minlength=len(sets)), strict=True):
        counts.update(dict.fromkeys(tags, int(rows)))
    common = [tag for tag in counts if _LEAST_ROWS <= counts[tag] < len(values)]
    column = column.replace(words=tuple(sorted(common, key=lambda tag: (-counts[tag], tag))[:_MAX_TAGS]))
    fitted = measures.fit(column, {"count": _counts(sets)[values.codes]}, is_missing(values), plain, as_codes=False)
    if isinstance(fitted, Fitted):
        return fitted
    return Fitted(column) if column.words else Dropped("no tag repeats enough")


def apply(column: Column, values: list[str]) -> Features:
    sets = _sets(values)
    features = measures.apply(column, {"count": _counts(sets)}, is_missing(values))
    flags = [np.array([tag in tags for tags in sets], bool) for tag in column.words]
    return features._replace(flags=[*features.flags, *flags])


def describe(column: Column) -> list[str]:
    return [f"{len(column.words)} common tags"]


def _tags(cell: str) -> set[str]:
    if cell.lower() in (*cells.MISSING, "none", "set()"):
        return set()
    inner = cell[1:-1] if _LIST.fullmatch(cell) else cell
    return {"".join(parts).strip().casefold() for parts in _TAG.findall(inner)} - {""}


def _sets(values: list[str]) -> list[set[str]]:
    return [set(joined.split(_BETWEEN)) - {""} for joined in values]


def _counts(sets: list[set[str]]) -> np.ndarray:
    return np.array(list(map(len, sets)), np.float64)


KIND = Kind(
    detect,
    read,
    read_apart,
    fit,
    apply,
    describe,
    holds_lists=True,
    schema=lambda column: {"type": ["array", *SCALARS]},
)
