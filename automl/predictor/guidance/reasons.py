"""Shapley effects: how much each column moves a prediction away from the usual one.

A made-up row becomes the real one column by column, in some order and in its reverse. A column's effect is its mean
step. So the effects add up exactly, and all rows take the same orders, whatever their batch.
"""

import numpy as np

from automl.data.bags.rows import Inputs, bags_of, dense_of
from automl.predictor.guidance.background import Background, Predict

_VALUES = 2**22  # of the mixed rows that are in memory at once
_SAMPLE_CELLS, _LEAST_SAMPLE = 4_000, 8


def effects(
    background: Background, predict: Predict, inputs: Inputs, predictions: np.ndarray, outputs: np.ndarray, columns: int
) -> np.ndarray:
    """(rows, columns), on the output that `outputs` names for each row."""
    random, count = np.random.RandomState(0), len(background.rows)
    forward = np.stack([random.permutation(columns) for _ in range(count)])
    turns, others = np.concatenate([forward, columns - 1 - forward]), np.tile(np.arange(count), 2)

    values = np.empty((len(inputs), len(turns), columns + 1))  # before the first step, and after each
    values[:, :, 0] = background.predictions[others][:, outputs].T
    values[:, :, -1] = predictions.reshape(len(inputs), -1)[np.arange(len(inputs)), outputs][:, None]
    steps, bags = np.arange(1, columns), bags_of(inputs)
    size = max(1, len(steps) * (dense_of(inputs).shape[1] + (0 if bags is None else 4 * bags.counts.max(initial=0))))
    for ways in _parts(len(turns) if len(steps) else 0, _VALUES // size):
        is_own = (turns[ways, None] < steps[:, None]).reshape(-1, columns)
        for rows in _parts(len(inputs), _VALUES // (size * len(turns[ways]))):
            found = predict(background.mixed(inputs[rows], is_own, np.repeat(others[ways], len(steps))))
            found = found.reshape(len(outputs[rows]), len(turns[ways]), len(steps), -1)
            values[rows, ways, 1:-1] = found[np.arange(len(found)), :, :, outputs[rows]]
    return np.take_along_axis(np.diff(values), turns[None], axis=2).mean(axis=1)


def importances(background: Background, predict: Predict, inputs: Inputs, columns: int) -> np.ndarray:
    """Each column's share in how far predictions move when a made-up row's value takes its place."""
    size = max(_LEAST_SAMPLE, _SAMPLE_CELLS // columns)
    sample, moves = np.arange(0, len(inputs), 1 + len(inputs) // size), np.zeros(columns)
    for other, rows in enumerate(np.array_split(sample, min(len(sample), len(background.rows), _LEAST_SAMPLE))):
        before = predict(inputs[rows]).reshape(len(rows), 1, -1)
        for part in _parts(columns, _VALUES // (len(rows) * max(1, dense_of(inputs).shape[1]))):
            is_own = np.arange(columns)[part, None] != np.arange(columns)
            found = predict(background.mixed(inputs[rows], is_own, np.full(len(is_own), other)))
            moves[part] += np.abs(found.reshape(len(rows), len(is_own), -1) - before).sum(axis=(0, 2))
    return moves / (moves.sum() or 1)


def _parts(count: int, size: int) -> list[slice]:
    return [slice(start, start + max(1, size)) for start in range(0, count, max(1, size))]
