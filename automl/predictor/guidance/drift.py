"""How new rows are spread, against the training rows."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from automl.data.bags.rows import Inputs, dense_of
from automl.data.columns import KINDS
from automl.data.inputs.encode import decoded
from automl.data.inputs.kind import NewInput
from automl.data.read.numbers import read_numbers
from automl.scoring import shifts
from automl.scoring.decisions import Weights
from automl.spec.encoding import Column, Encoding, TableEncoding, Target
from automl.spec.guidance import Bins, Profile
from automl.spec.layout import Layout, Slots
from automl.spec.result import Shift, number

_PARTS, _PREDICTION_PARTS = 10, 5
_FALSE_ALARMS = 0.02  # of samples of the same data, over all columns together
_LEAST_DISTANCE = 0.02  # however many rows show it
_LEAST_PREDICTION_DISTANCE = 0.1  # those of validation came from single folds, and are spread a little otherwise
_KEPT_ROWS = 500


class Part(NamedTuple):
    """Some new rows."""

    inputs: Inputs
    weights: Weights
    blanks: Mapping[str, np.ndarray]  # of each column of numbers. Encoding hides them where training had none

    @classmethod
    def of(cls, new: NewInput, inputs: Inputs, encoding: Encoding, target: Target) -> Part:
        """Its rows count by weight if it has the study's column of those, and all can be used."""
        rows, weights = new.encoded.readable, None
        if target.weight and (name := new.table.find(target.weight)):
            weights = read_numbers(new.table, name).values[rows]
            weights = weights if (weights >= 0).all() and weights.any() else None
        reads = [read for read in new.encoded.values if isinstance(read.values, np.ndarray)] if encoding.columns else []
        return cls(inputs, weights, {read.column.name: np.isnan(read.values[rows]) for read in reads})


class Histogram:
    def __init__(self, size: int) -> None:
        self._sums, self._squares = np.zeros(size), 0.0

    def add(self, bins: np.ndarray, weights: Weights) -> Histogram:
        self._sums += np.bincount(bins, weights, len(self._sums))
        self._squares += len(bins) if weights is None else np.square(weights).sum()
        return self

    @property
    def counts(self) -> np.ndarray:
        """By weight, and adding up to as many rows as they are worth."""
        return self._sums * self._sums.sum() / (self._squares or 1)

    def has_moved(self, old: Bins, chance: float, least: float) -> bool:
        counts = np.array(old.counts)
        if not self._sums.any() or shifts.distance(counts, self.counts) < least:
            return False
        return shifts.chance_of(counts, self.counts, old.independence) < chance


def fit_bins(
    column: Column, slots: Slots, dense: np.ndarray, weights: Weights, units: np.ndarray | None, sampled: float
) -> Bins:
    edges: tuple[float, ...] = ()
    if slots.numbers and not column.levels:
        is_known = dense[:, slots.flags[0]] == 0 if column.marks_missing else slice(None)
        edges = shifts.edges_of(dense[is_known, slots.numbers[0]], _PARTS)
    bins, size = _bins(column, slots, edges, dense), len(column.levels) + 1 if column.levels else 2 * len(edges) + 2
    counts = Histogram(size).add(bins, weights).counts.round(3).tolist()
    return Bins(edges=edges, counts=counts, independence=shifts.independence(bins, units, sampled))


def fit_prediction_bins(predictions: np.ndarray, target: Target, weights: Weights, units: np.ndarray | None) -> Bins:
    edges: tuple[float, ...] = ()
    if len(target.classes) <= 2:
        levels = np.arange(1, _PREDICTION_PARTS) / _PREDICTION_PARTS
        edges = tuple(np.unique(np.quantile(_ordered(predictions, target), levels)).tolist())
    bins = prediction_bins(predictions, target, edges)
    counts = Histogram(len(edges) + 1 if edges else target.outputs).add(bins, weights).counts.round(3).tolist()
    return Bins(edges=edges, counts=counts, independence=shifts.independence(bins, units))


class Counter:
    """Counts a table's new rows into the bins of training."""

    def __init__(self, encoding: TableEncoding, profile: Profile) -> None:
        self._encoding, self._slots = encoding, Layout.of(encoding).slots
        self._old = {name: column.bins for name, column in profile.columns.items()}
        self._new = {name: Histogram(len(bins.counts)) for name, bins in self._old.items()}
        self._sample: Inputs | None = None

    def add(self, part: Part) -> None:
        if self._sample is None and len(part.inputs):
            self._sample = part.inputs[np.arange(0, len(part.inputs), 1 + len(part.inputs) // _KEPT_ROWS)]
        for column in self._encoding.columns:
            old = self._old[column.name]
            bins = _bins(column, self._slots[column.name], old.edges, dense_of(part.inputs))
            if column.name in part.blanks:
                bins[part.blanks[column.name]] = len(old.counts) - 1
            self._new[column.name].add(bins, part.weights)

    def has_moved(self) -> list[bool]:
        chance = _FALSE_ALARMS / len(self._new)
        return [new.has_moved(self._old[name], chance, _LEAST_DISTANCE) for name, new in self._new.items()]

    def shifts(self, importances: Callable[[Inputs], np.ndarray]) -> list[Shift]:
        """Those that have moved first, by distance times importance."""
        if self._sample is None:
            return []
        found = []
        columns = zip(self._encoding.columns, self.has_moved(), importances(self._sample).tolist(), strict=True)
        for column, has_moved, importance in columns:
            old, new = self._old[column.name], self._new[column.name].counts
            distance, change = shifts.distance(np.array(old.counts), new), _change(self._encoding, column, old, new)
            found.append(
                Shift(column=column.name, distance=distance, has_moved=has_moved, importance=importance, change=change)
            )
        return sorted(found, key=lambda shift: (not shift.has_moved, -shift.distance * (shift.importance or 0)))


def prediction_bins(predictions: np.ndarray, target: Target, edges: tuple[float, ...]) -> np.ndarray:
    return np.searchsorted(edges, _ordered(predictions, target)) if edges else predictions.argmax(axis=1)


def prediction_shift(old: Bins, new: Histogram, target: Target) -> Shift:
    shares = _shares(old.counts, new.counts)
    if old.edges:
        parts = {f"above {number(edge)}": shares[:, place + 1 :].sum(axis=1) for place, edge in enumerate(old.edges)}
    else:
        parts = dict(zip(map(repr, target.classes), shares.T, strict=True))
    return Shift(
        column="prediction" if target.positive is None else f"probability_{target.positive_label}",
        distance=shifts.distance(np.array(old.counts), new.counts),
        has_moved=new.has_moved(old, _FALSE_ALARMS / 2, _LEAST_PREDICTION_DISTANCE),
        importance=None,
        change=_largest(parts),
    )


def _ordered(predictions: np.ndarray, target: Target) -> np.ndarray:
    """Probabilities are rounded, since near 0 and 1 a single fold's differ from the model's by any factor."""
    return predictions[:, target.positive or 0].round(2) if target.classes else predictions


def _bins(column: Column, slots: Slots, edges: tuple[float, ...], dense: np.ndarray) -> np.ndarray:
    """A category's codes. Else the bins of its first number, and a last one for blanks."""
    if column.levels:
        return dense[:, slots.codes[0]].astype(int)
    bins = shifts.bins_of(dense[:, slots.numbers[0]], edges) if edges else np.zeros(len(dense), int)
    if column.marks_missing:
        bins[dense[:, slots.flags[0]] > 0] = 2 * len(edges) + 1
    return bins


def _change(encoding: TableEncoding, column: Column, old: Bins, new: np.ndarray) -> str:
    shares = _shares(old.counts, new)
    if column.levels:
        names = ["unknown or rare", *(repr(level) if level else "blank" for level in column.levels)]
        return _largest(dict(zip(names, shares.T, strict=True)))
    parts, part, kind = {"blank": shares[:, -1]}, next(iter(column.scales), ""), KINDS[column.kind]
    for place, edge in enumerate(old.edges):
        value, own_bin = decoded(encoding, column, edge, part), 2 * place + 1
        shown = (kind.show or kind.show_exactly)(value) if part == "value" else f"a {part} of {value:.3g}"
        parts[f"below {shown}"] = shares[:, :own_bin].sum(axis=1)
        parts[f"above {shown}"] = shares[:, own_bin + 1 : -1].sum(axis=1)
    return _largest(parts)


def _shares(old: tuple[float, ...], new: np.ndarray) -> np.ndarray:
    """(2, bins): then, and now."""
    counts = np.stack([np.array(old), new])
    return counts / counts.sum(axis=1, keepdims=True)


def _largest(parts: dict[str, np.ndarray]) -> str:
    """Of two that changed alike, the one that grew."""
    changes = {name: abs(now - then) + 1e-6 * (now > then) for name, (then, now) in parts.items()}
    name = max(changes, key=changes.__getitem__)
    return f"{name}: {parts[name][0]:.0%} then, {parts[name][1]:.0%} now" if changes[name] > 1e-3 else ""
