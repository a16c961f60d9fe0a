"""Draw test rows and folds that respect classes, groups and time."""

import heapq

import numpy as np
import pandas as pd

from automl.data.split.places import TRAIN_ONLY
from automl.data.split.structure import Structure
from automl.errors import InputError

_SEED = 0  # not the study's seed: every seed faces the same rows, and none can draw an easier test
_LEAST_HELD = 2  # groups, where there are enough, so that their score has an interval


class _Units:
    """The groups, or the single rows. `order` has those that may be held out: shuffled, then by stratum and size."""

    def __init__(self, structure: Structure, least: int) -> None:
        strata = structure.strata
        self.of_row = np.arange(len(strata)) if structure.groups is None else structure.groups
        self.sizes = np.bincount(self.of_row)
        # A group counts as its rarest class, and a class that only one has must be trained on.
        by_rarity = np.argsort(np.bincount(strata)[strata], kind="stable")
        rows = by_rarity if structure.has_classes else np.arange(len(strata))
        _, firsts = np.unique(self.of_row[rows], return_index=True)
        own = strata[rows[firsts]]
        shuffled = np.random.RandomState(_SEED).permutation(len(own))
        self.order = shuffled[np.lexsort((-self.sizes[shuffled], own[shuffled]))]
        if structure.has_classes:
            spread = pd.Series(self.of_row).groupby(strata).nunique().reindex(own).to_numpy()
            shared = self.order[spread[self.order] > 1]
            self.order = shared if len(shared) >= least else self.order


def hold_out(structure: Structure, fraction: float) -> np.ndarray:
    """A mask of about `fraction` of the rows: the latest ones, or a stratified sample of whole groups."""
    if structure.times is None:
        held = _sampled(structure, fraction)
    else:
        held = _latest(structure.times, structure.groups, fraction)
    if held.all() or not held.any():
        cause = "groups" if structure.times is None else "times"
        raise InputError(f"There are too few different {cause} to set some aside. Give more data.")
    return held


def assign_folds(structure: Structure, folds: int, fraction: float) -> np.ndarray:
    """The fold in which each row validates. A single fold is a holdout of `fraction`."""
    if folds == 1:
        return np.where(hold_out(structure, fraction), 0, TRAIN_ONLY).astype(np.int8)
    units = _Units(structure, folds)
    if len(units.order) < folds:
        raise InputError(f"There are too few rows or groups for {folds} folds. Give more data, or set folds = 1.")
    fold_of, filled = np.full(len(units.sizes), TRAIN_ONLY, np.int8), [(0, fold) for fold in range(folds)]
    for unit, size in zip(units.order.tolist(), units.sizes[units.order].tolist(), strict=True):
        rows, emptiest = filled[0]
        fold_of[unit] = emptiest
        heapq.heapreplace(filled, (rows + size, emptiest))
    return fold_of[units.of_row]


def _sampled(structure: Structure, fraction: float) -> np.ndarray:
    """Every so-manyth unit. One that is larger than the whole share would be all that is held, so it stays."""
    units = _Units(structure, 2)
    fitting = units.order[units.sizes[units.order] <= fraction * len(units.of_row)]
    order = fitting if len(fitting) >= 2 * _LEAST_HELD else units.order
    if len(order) < 2:
        return np.zeros(len(units.of_row), bool)
    least = _LEAST_HELD if len(order) > 2 * _LEAST_HELD else 1
    steps = np.arange(len(order) + 1) * max(fraction, least / len(order))
    return np.isin(units.of_row, order[np.diff(np.floor(steps + 1e-9)) > 0])


def _latest(times: np.ndarray, groups: np.ndarray | None, fraction: float) -> np.ndarray:
    """The rows after a cut that parts neither equal times nor a group."""
    order = np.argsort(times, kind="stable")
    possible = times[order][1:] > times[order][:-1]
    if groups is not None:
        positions = pd.Series(np.arange(len(order)))
        ends = positions.groupby(groups[order]).transform("max").cummax()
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
