"""Draw test rows and folds that respect classes, groups and time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from automl.data.split.places import TRAIN_ONLY
from automl.errors import InputError

_SEED = 0  # not the study's seed: every seed faces the same rows, and none can draw an easier test
_TIME_BLOCKS = 20


class Structure(NamedTuple):
    """What a split must respect, with one value for each row."""

    strata: np.ndarray  # class codes, or bands of a numeric target
    groups: np.ndarray | None = None
    times: np.ndarray | None = None

    @property
    def kept_whole(self) -> str:
        if self.times is not None:
            return "times"
        return "rows" if self.groups is None else "groups"

    def rows(self, keep: np.ndarray) -> "Structure":
        return Structure(*(None if part is None else part[keep] for part in self))  # type: ignore[arg-type]


def hold_out(structure: Structure, fraction: float) -> np.ndarray:
    """A mask of about `fraction` of the rows: the latest ones, whole groups, or a stratified sample."""
    if structure.times is not None:
        held = _latest(structure.times, structure.groups, fraction)
    elif structure.groups is not None:
        held = _group_positions(structure.groups) > 1 - fraction
    else:
        order = _stratified_order(structure.strata)
        held = np.empty(len(order), bool)
        held[order] = np.diff(np.floor(np.arange(len(order) + 1) * fraction + 1e-9)) > 0
        held &= np.bincount(structure.strata)[structure.strata] > 1  # a class of one must be trained on
    if held.all() or not held.any():
        raise InputError(f"There are too few different {structure.kept_whole} to set some aside. Give more data.")
    return held


def assign_folds(structure: Structure, folds: int, fraction: float) -> np.ndarray:
    """The fold in which each row validates. A single fold is a holdout of `fraction`."""
    if folds == 1:
        return np.where(hold_out(structure, fraction), 0, TRAIN_ONLY).astype(np.int8)
    assigned = np.empty(len(structure.strata), np.int8)
    if structure.groups is None:
        assigned[_stratified_order(structure.strata)] = np.arange(len(assigned)) % folds
        assigned[np.bincount(structure.strata)[structure.strata] == 1] = TRAIN_ONLY
    else:
        codes = pd.factorize(structure.groups)[0]
        sizes, filled = np.bincount(codes), np.zeros(folds)
        order = np.random.RandomState(_SEED).permutation(len(sizes))
        fold_of = np.empty(len(sizes), np.int8)
        for group in order[np.argsort(-sizes[order], kind="stable")]:
            fold_of[group] = filled.argmin()
            filled[fold_of[group]] += sizes[group]
        assigned = fold_of[codes]
    if len(np.unique(assigned[assigned >= 0])) < folds:
        raise InputError(f"There are too few rows or groups for {folds} folds. Give more data, or set folds = 1.")
    return assigned


def resampling_units(structure: Structure) -> np.ndarray | None:
    """Codes of the rows that an interval must resample together: groups, or blocks of time."""
    if structure.groups is not None:
        return pd.factorize(structure.groups)[0]
    if structure.times is None:
        return None
    edges = np.quantile(structure.times, np.linspace(0, 1, _TIME_BLOCKS + 1)[1:-1])
    return pd.factorize(np.searchsorted(edges, structure.times))[0]


def _stratified_order(strata: np.ndarray) -> np.ndarray:
    shuffled = np.random.RandomState(_SEED).permutation(len(strata))
    return shuffled[np.argsort(strata[shuffled], kind="stable")]


def _group_positions(groups: np.ndarray) -> np.ndarray:
    """For each row, where the middle of its group lies between 0 and 1 once the groups are shuffled."""
    codes = pd.factorize(groups)[0]
    sizes = np.bincount(codes)
    order = np.random.RandomState(_SEED).permutation(len(sizes))
    middles = np.empty(len(sizes))
    middles[order] = (np.cumsum(sizes[order]) - sizes[order] / 2) / len(codes)
    middles[order[0]], middles[order[-1]] = 0, 1  # both sides get a group, however uneven the sizes
    return middles[codes]


def _latest(times: np.ndarray, groups: np.ndarray | None, fraction: float) -> np.ndarray:
    """The rows after a cut that parts neither equal times nor a group."""
    order = np.argsort(times, kind="stable")
    possible = np.diff(times[order]) > 0
    if groups is not None:
        positions = pd.Series(np.arange(len(order)))
        ends = positions.groupby(pd.factorize(groups[order])[0]).transform("max").cummax()
        possible &= (ends == positions).to_numpy()[:-1]
    cuts = np.flatnonzero(possible) + 1
    if groups is not None and not (np.abs(cuts / len(order) - (1 - fraction)) < fraction * 0.75).any():
        raise InputError(
            "The groups overlap in time, so no moment parts earlier groups from later ones. Use --time to "
            "predict later rows, or --group to predict new groups."
        )
    held = np.zeros(len(order), bool)
    if len(cuts):
        held[order[cuts[np.abs(cuts - (1 - fraction) * len(order)).argmin()] :]] = True
    return held
