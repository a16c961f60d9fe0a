"""How new rows are spread, against the training rows."""

from collections.abc import Callable

import numpy as np

from automl.data.bags.rows import Inputs, dense_of
from automl.data.columns import KINDS
from automl.data.inputs.encode import decoded
from automl.scoring import shifts
from automl.spec.encoding import Column, TableEncoding, Target
from automl.spec.guidance import Bins, Profile
from automl.spec.layout import Layout, Slots
from automl.spec.result import Shift, number

_PARTS, _PREDICTION_PARTS = 10, 5
_FALSE_ALARMS = 0.02  # of samples of the same data, over all columns together
_LEAST_DISTANCE = 0.02  # however many rows show it
_LEAST_PREDICTION_DISTANCE = 0.1  # those of validation came from single folds, and are spread a little otherwise
_KEPT_ROWS = 500


def fit_bins(column: Column, slots: Slots, dense: np.ndarray) -> Bins:
    edges: tuple[float, ...] = ()
    if slots.numbers and not column.levels:
        is_known = dense[:, slots.flags[0]] == 0 if column.marks_missing else slice(None)
        edges = shifts.edges_of(dense[is_known, slots.numbers[0]], _PARTS)
    return Bins(edges=edges, counts=tuple(_counts(column, slots, edges, dense).tolist()))


def fit_prediction_bins(predictions: np.ndarray, target: Target) -> Bins:
    edges = () if len(target.classes) > 2 else _prediction_edges(_ordered(predictions, target))
    return Bins(edges=edges, counts=tuple(prediction_counts(predictions, target, edges).tolist()))


class Counter:
    """Counts a table's new rows into the bins of training. They may come in parts."""

    def __init__(self, encoding: TableEncoding, profile: Profile) -> None:
        self._encoding, self._profile, self._slots = encoding, profile, Layout.of(encoding).slots
        self._counts = {name: np.zeros(len(column.bins.counts), int) for name, column in profile.columns.items()}
        self._sample: Inputs | None = None

    def add(self, inputs: Inputs) -> None:
        if self._sample is None and len(inputs):
            self._sample = inputs[np.arange(0, len(inputs), 1 + len(inputs) // _KEPT_ROWS)]
        for column in self._encoding.columns:
            edges = self._profile.columns[column.name].bins.edges
            self._counts[column.name] += _counts(column, self._slots[column.name], edges, dense_of(inputs))

    def has_moved(self) -> list[bool]:
        chance = _FALSE_ALARMS / len(self._counts)
        return [
            _has_moved(self._profile.columns[name].bins, new, self._profile.independence, chance, _LEAST_DISTANCE)
            for name, new in self._counts.items()
        ]

    def shifts(self, importances: Callable[[Inputs], np.ndarray]) -> list[Shift]:
        """Those that have moved first, by distance times importance."""
        if self._sample is None:
            return []
        found = []
        columns = zip(self._encoding.columns, self.has_moved(), importances(self._sample).tolist(), strict=True)
        for column, has_moved, importance in columns:
            old, new = self._profile.columns[column.name].bins, self._counts[column.name]
            distance, change = shifts.distance(np.array(old.counts), new), _change(self._encoding, column, old, new)
            found.append(
                Shift(column=column.name, distance=distance, has_moved=has_moved, importance=importance, change=change)
            )
        return sorted(found, key=lambda shift: (not shift.has_moved, -shift.distance * (shift.importance or 0)))


def prediction_counts(predictions: np.ndarray, target: Target, edges: tuple[float, ...]) -> np.ndarray:
    if len(target.classes) > 2:
        return np.bincount(predictions.argmax(axis=1), minlength=target.outputs)
    return np.bincount(np.searchsorted(edges, _ordered(predictions, target)), minlength=len(edges) + 1)


def prediction_shift(old: Bins, new: np.ndarray, target: Target, independence: float) -> Shift:
    if len(target.classes) > 2:
        change = _largest(list(map(repr, target.classes)), _shares(old.counts), _shares(new))
    else:
        names = [f"above {number(edge)}" for edge in old.edges]
        change = _largest(names, *(1 - np.cumsum(_shares(counts))[:-1] for counts in (old.counts, new)))
    return Shift(
        column="prediction" if target.positive is None else f"probability_{target.positive_label}",
        distance=shifts.distance(np.array(old.counts), new),
        has_moved=_has_moved(old, new, independence, _FALSE_ALARMS / 2, _LEAST_PREDICTION_DISTANCE),
        importance=None,
        change=change,
    )


def _prediction_edges(values: np.ndarray) -> tuple[float, ...]:
    return tuple(np.unique(np.quantile(values, np.arange(1, _PREDICTION_PARTS) / _PREDICTION_PARTS)).tolist())


def _ordered(predictions: np.ndarray, target: Target) -> np.ndarray:
    """Probabilities are rounded, since near 0 and 1 a single fold's differ from the model's by any factor."""
    return predictions[:, target.positive or 0].round(2) if target.classes else predictions


def _counts(column: Column, slots: Slots, edges: tuple[float, ...], dense: np.ndarray) -> np.ndarray:
    """Of each code. Or of each bin of its first number, and then of the blanks."""
    if column.levels:
        return np.bincount(dense[:, slots.codes[0]].astype(int), minlength=len(column.levels) + 1)
    bins = shifts.bins_of(dense[:, slots.numbers[0]], edges) if edges else np.zeros(len(dense), int)
    if column.marks_missing:
        bins[dense[:, slots.flags[0]] > 0] = 2 * len(edges) + 1
    return np.bincount(bins, minlength=2 * len(edges) + 2)


def _has_moved(old: Bins, new: np.ndarray, independence: float, chance: float, least: float) -> bool:
    counts = np.array(old.counts)
    if not new.any() or shifts.distance(counts, new) < least:
        return False
    return shifts.chance_of(counts, new, independence) < chance


def _change(encoding: TableEncoding, column: Column, old: Bins, new: np.ndarray) -> str:
    if column.levels:
        names = ["unknown or rare", *(repr(level) if level else "blank" for level in column.levels)]
        return _largest(names, _shares(old.counts), _shares(new))
    names, part, kind = ["blank"], next(iter(column.scales), ""), KINDS[column.kind]
    for edge in old.edges:
        value = decoded(encoding, column, edge, part)
        shown = (kind.show or kind.show_exactly)(value) if part == "value" else f"a {part} of {value:.3g}"
        names += [f"below {shown}", f"above {shown}"]

    def parts(shares: np.ndarray) -> np.ndarray:
        below, above = np.cumsum(shares[:-1])[:-1:2], np.cumsum(shares[-2::-1])[-3::-2]
        return np.append(shares[-1], np.column_stack([below, above]))

    return _largest(names, parts(_shares(old.counts)), parts(_shares(new)))


def _shares(counts: tuple[int, ...] | np.ndarray) -> np.ndarray:
    return np.divide(counts, np.sum(counts))


def _largest(names: list[str], old: np.ndarray, new: np.ndarray) -> str:
    """Of two that changed alike, the one that grew."""
    if not names:
        return ""
    index = np.argmax(np.abs(new - old) + 1e-9 * (new > old))
    return f"{names[index]}: {old[index]:.0%} then, {new[index]:.0%} now"
