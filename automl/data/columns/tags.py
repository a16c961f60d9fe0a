"""Cells that hold lists, as sets of tags. The network gets their number, and a flag for each common tag."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from automl.data.columns import measures
from automl.data.columns.kind import Dropped, Features, Fitted, Kind, Read, Sample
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
    if written.dtype == object:  # NumPy would shorten a long array, and leave out its commas
        written = written.map(lambda cell: cell.tolist() if isinstance(cell, np.ndarray) else cell)
    codes, distinct = pd.factorize(cells.text(written))
    merged, sets = pd.factorize(pd.Index([_BETWEEN.join(sorted(_tags(cell))) for cell in distinct], dtype="str"))
    return Read(column, pd.Categorical.from_codes(merged[codes], sets))


def fit(column: Column, values: pd.Categorical, plain: bool) -> Fitted | Dropped:
    counts: Counter[str] = Counter()
    for tags, rows in zip(_sets(values), np.bincount(values.codes, minlength=len(values.categories)), strict=True):
        counts.update(dict.fromkeys(tags, int(rows)))
    common = [tag for tag in counts if _LEAST_ROWS <= counts[tag] < len(values)]
    column = column.replace(words=tuple(sorted(common, key=lambda tag: (-counts[tag], tag))[:_MAX_TAGS]))
    fitted = measures.fit(column, _parts(values), np.asarray(values == ""), plain, as_codes=False)
    if isinstance(fitted, Fitted):
        return fitted
    return Fitted(column) if column.words else Dropped("no tag repeats enough")


def apply(column: Column, values: pd.Categorical) -> Features:
    features, sets = measures.apply(column, _parts(values), np.asarray(values == "")), _sets(values)
    flags = [np.array([tag in tags for tags in sets])[values.codes] for tag in column.words]
    return features._replace(flags=[*features.flags, *flags])


def describe(column: Column) -> list[str]:
    return [f"{len(column.words)} common tags"]


def _tags(cell: str) -> set[str]:
    if cell.lower() in (*cells.MISSING, "none", "set()"):
        return set()
    inner = cell[1:-1] if _LIST.fullmatch(cell) else cell
    return {"".join(parts).strip().casefold() for parts in _TAG.findall(inner)} - {""}


def _sets(values: pd.Categorical) -> list[set[str]]:
    return [set(joined.split(_BETWEEN)) - {""} for joined in values.categories]


def _parts(values: pd.Categorical) -> measures.Parts:
    return {"count": np.array([len(tags) for tags in _sets(values)], np.float64)[values.codes]}


KIND = Kind(detect, read, fit, apply, describe)
