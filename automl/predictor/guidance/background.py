"""Made-up rows that stand for the usual ones. Each column has its values in their shares, in an order of its own."""

from collections.abc import Callable

import numpy as np

from automl.data.bags.bags import Bags, starts_of
from automl.data.bags.rows import Inputs, bags_of, dense_of, inputs_of
from automl.scoring.decisions import Weights
from automl.spec.encoding import Column
from automl.spec.guidance import Numbers, Profile
from automl.spec.layout import Layout, Slots

_PREDICTIONS = 440  # that explaining one row takes, where the columns are few enough
_LEAST_ROWS, _MOST_ROWS = 8, 100
_LEAST_SHARE = 5  # training rows for each made-up one, so that none of its numbers is a cell
_ORDERS = 16

Predict = Callable[[Inputs], np.ndarray]


def count_rows(columns: int, training_rows: int) -> int:
    wanted = int(np.clip(_PREDICTIONS // (2 * max(1, columns - 1)), _LEAST_ROWS, _MOST_ROWS))
    return max(1, min(wanted, training_rows // _LEAST_SHARE))


def capped(weights: Weights, rows: int, count: int) -> np.ndarray:
    """So that no row weighs enough to be all of a made-up one."""
    weights = np.ones(rows) if weights is None else weights
    most = np.sort(weights)[::-1][: count * _LEAST_SHARE]
    rest = weights.sum() - np.append(0, np.cumsum(most)[:-1])
    caps = np.maximum(rest, most) / (len(most) - np.arange(len(most)))  # were the first so many rows to be capped
    return np.minimum(weights, caps[np.argmax((most <= caps) | (np.arange(len(most)) == len(most) - 1))])


def fit_values(dense: np.ndarray, weights: np.ndarray, column: Column, slots: Slots, count: int) -> tuple[Numbers, ...]:
    """For each equal share of the sorted rows: the means of its numbers, and its middle row's flags and codes."""
    if not slots.positions:
        return ((),) * count
    blanks = slots.flags[: column.marks_missing]
    order = np.lexsort(dense[:, [*slots.numbers[:1], *blanks] or slots.positions[:1]].T)  # the last sorts first
    own = dense[:, slots.positions].astype(np.float64)[order]
    ends = np.append(0, np.cumsum(weights[order])) * count / weights.sum()
    values = own[np.searchsorted(ends, np.arange(count) + 0.5) - 1]
    for place, part in enumerate(column.scales):
        if part not in column.whole_numbers:
            sums = np.append(0, np.cumsum(own[:, place] * np.diff(ends)))
            values[:, place] = np.diff(np.interp(np.arange(count + 1), ends, sums))
    random = np.random.default_rng(0)
    for place in range(len(slots.numbers) + len(blanks), len(slots.numbers) + len(slots.flags)):
        values[:, place] = random.permutation(values[:, place])  # the words of one text must not stay together
    return tuple(map(tuple, values.round(4).tolist()))


class Background:
    def __init__(self, layout: Layout, profile: Profile, predict: Predict, usual: Numbers | None) -> None:
        """Of several orders, it takes the one whose mean prediction is nearest to `usual`."""
        self._layout = layout
        self._of_position = np.empty(layout.size, int)  # its column
        self._of_term = np.repeat(np.arange(len(layout.slots)), [len(slots.terms) for slots in layout.slots.values()])
        for index, slots in enumerate(layout.slots.values()):
            self._of_position[[*slots.positions, *slots.vectors]] = index

        random = np.random.RandomState(0)
        tried = np.stack([self._shuffled(profile, random) for _ in range(_ORDERS if usual else 1)])
        predictions = predict(self._without_terms(tried.reshape(-1, layout.size))).reshape(*tried.shape[:2], -1)
        best = np.abs(predictions.mean(axis=1) - (usual or 0)).sum(axis=1).argmin()
        self.rows: np.ndarray = tried[best]
        self.predictions: np.ndarray = predictions[best]  # (rows, outputs)

    def mixed(self, inputs: Inputs, is_own: np.ndarray, others: np.ndarray) -> Inputs:
        """Each input once for each mix. That keeps the columns which `is_own` marks, and makes up the rest."""
        dense = np.where(is_own[:, self._of_position], dense_of(inputs)[:, None], self.rows[others])
        dense, bags = dense.reshape(len(inputs) * len(others), self._layout.size), bags_of(inputs)
        if bags is None:
            return dense
        bags = bags[np.repeat(np.arange(len(inputs)), len(others))]
        is_kept = is_own[bags.rows % len(others), self._of_term[bags.terms]]
        kept = Bags(starts_of(is_kept)[bags.starts], bags.terms[is_kept], bags.weights[is_kept], bags.size)
        return inputs_of(dense, kept)

    def _shuffled(self, profile: Profile, random: np.random.RandomState) -> np.ndarray:
        count = len(next(iter(profile.columns.values())).values)
        rows = np.empty((count, self._layout.size), np.float32)
        for name, slots in self._layout.slots.items():
            rows[:, slots.positions] = np.array(profile.columns[name].values)[random.permutation(count)]
            rows[:, slots.vectors] = profile.columns[name].vector
        return rows

    def _without_terms(self, dense: np.ndarray) -> Inputs:
        """No text stands for the usual one, so a made-up row has none of its n-grams."""
        if not len(self._of_term):
            return dense
        empty = Bags(np.zeros(len(dense) + 1, int), np.empty(0, np.int32), np.empty(0, np.float32), len(self._of_term))
        return inputs_of(dense, empty)
