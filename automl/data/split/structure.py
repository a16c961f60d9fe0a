"""What a split must respect: classes, groups and time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from automl.data.columns import detect
from automl.data.columns.kind import Sample
from automl.data.columns.survey import Survey
from automl.data.read.cells import categories
from automl.data.read.table import Table

_TIME_BLOCKS = 10


class Structure(NamedTuple):
    """Each array has a value for each row."""

    strata: np.ndarray  # class codes, or bands of a numeric target
    groups: np.ndarray | None = None  # codes. A row's copies are in its group
    times: np.ndarray | None = None
    has_classes: bool = True

    def rows(self, keep: np.ndarray) -> Structure:
        groups = None if self.groups is None else pd.factorize(self.groups[keep])[0]
        return Structure(self.strata[keep], groups, None if self.times is None else self.times[keep], self.has_classes)

    def units(self) -> np.ndarray | None:
        """Codes of the rows that are not independent: blocks of time, else groups."""
        if self.times is not None:
            ranks = pd.Series(self.times).rank(na_option="top").to_numpy()
            blocks = pd.factorize(ranks * _TIME_BLOCKS // (len(ranks) + 1))[0]
            if blocks.max() >= 2:  # else the score is that of one or two moments, whose rows must stand in
                return blocks
        return None if self.groups is None or self.groups.max() + 1 == len(self.groups) else self.groups

    def training_units(self, folds: np.ndarray) -> np.ndarray | None:
        """`units`, with blocks of time among the validation rows alone, and as many among the others."""
        if self.times is None:
            return self.units()
        units = _TIME_BLOCKS * 2 + np.arange(len(folds))
        for first, rows in ((0, folds >= 0), (_TIME_BLOCKS, folds < 0)):
            if (blocks := self.rows(rows)._replace(groups=None).units()) is not None:
                units[rows] = first + blocks
        return units


def group_names(table: Table, name: str) -> pd.Categorical:
    """Names that differ only in letter case are one."""
    names = categories(table.frame[name])
    merged_codes, folded = pd.factorize(names.categories.str.casefold())
    return pd.Categorical.from_codes(merged_codes[names.codes], folded)


def group_codes(table: Table, name: str) -> np.ndarray:
    """A row without a name is a group of its own."""
    names = group_names(table, name)
    return pd.factorize(np.where(names == "", -1 - np.arange(len(names)), names.codes))[0]


def merged(groups: np.ndarray | None, copies: np.ndarray | None) -> np.ndarray | None:
    """Groups that share a copied row become one."""
    if groups is None or copies is None:
        return copies if groups is None else groups
    from scipy.sparse import coo_array, csgraph

    size = groups.max() + copies.max() + 2
    links = coo_array((np.ones(len(groups), bool), (groups, groups.max() + 1 + copies)), (size, size))
    return pd.factorize(csgraph.connected_components(links, directed=False)[1][groups])[0]


def time_kind(table: Table, name: str) -> str:
    return "date" if detect(Sample(table.frame[name])) == "date" else "number"


def read_times(survey: Survey, name: str) -> np.ndarray:
    """NaN where a row has none."""
    return survey.read(name, time_kind(survey.table, name)).values
