"""Made-up rows that stand for the usual ones. Each column has its values in their shares, in an order of its own."""

from collections.abc import Callable

import numpy as np

from automl.data.bags.bags import Bags, starts_of
from automl.data.bags.rows import Inputs, bags_of, dense_of, inputs_of
from automl.scoring.decisions import Weights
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


def fit_values(dense: np.ndarray, weights: Weights, slots: Slots, count: int) -> tuple[Numbers, ...]:
    """Of each equal share of the sorted rows, the middle row's. A number without a code is the share's mean."""
    own = dense[:, slots.positions].astype(np.float64)
    if not own.shape[1]:
        return ((),) * count
    keys = [*slots.numbers[:1], *slots.flags[:1]] or slots.positions[:1]  # the last sorts first, and marks the blanks
    order = np.lexsort(dense[:, keys].T)
    own, counts = own[order], np.ones(len(own)) if weights is None else weights[order]
    ends = np.append(0, np.cumsum(counts)) * count / counts.sum()
    values = own[np.searchsorted(ends, np.arange(count) + 0.5) - 1]
    if slots.numbers and not slots.codes:
        sums = np.append(0, np.cumsum(own[:, 0] * np.diff(ends)))
        values[:, 0] = np.diff(np.interp(np.arange(count + 1), ends, sums))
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
        return inputs_of(
            dense, Bags(starts_of(is_kept)[bags.starts], bags.terms[is_kept], bags.weights[is_kept], bags.size)
        )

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
