"""Which columns a model relies on, and in which direction."""

from typing import NamedTuple

import numpy as np

from automl.data.bags.rows import Inputs, dense_of, inputs_of, with_terms
from automl.data.columns import KINDS
from automl.data.dataset import TestSet
from automl.data.inputs.encode import decoded
from automl.predictor.predictor import Predictor
from automl.scoring.decisions import of_rows
from automl.scoring.scores import score
from automl.scoring.tasks import TASKS
from automl.spec.encoding import Column, TableEncoding, Target
from automl.spec.layout import Layout, Slots

_PREDICTIONS = 100_000  # rows times columns
_LEAST_ROWS = 10  # of a category, for it to be named
_COLUMNS = 15
_LEAST_ERROR = 0.02  # of guessing's. Any rise is a huge share of an error that is all but none
NOTICEABLE = 0.01  # as a rise
_BANDS = 12


class Influence(NamedTuple):
    column: str
    rise: float  # of the error when the column is shuffled, as a share of the error
    direction: str


def influences(predictor: Predictor, encoding: TableEncoding, test: TestSet) -> list[Influence]:
    """Shuffle each column among the test rows, and see how the predictions change. Strongest first."""
    random, target = np.random.default_rng(0), predictor.target
    known, slots = np.flatnonzero(target.knows(test.answers)), Layout.of(encoding).slots
    count = int(np.clip(_PREDICTIONS // len(encoding.columns), 100, 3000))
    rows = np.resize(random.permutation(known), min(count, 5 * len(known)))  # few rows are shuffled several times
    inputs, answers, metric = test.inputs[rows], test.answers[rows], TASKS[target.task].error
    weights = of_rows(test.weights, rows)
    before = predictor.predict_encoded(inputs)
    error, found = score(metric, answers, before, target, None, weights), []
    guessing = score(metric, answers, TASKS[target.task].guess(target, len(rows)), target, None, weights)
    unit = max(error, _LEAST_ERROR * guessing, 1e-12)
    for column in encoding.columns:
        own = slots[column.name]
        after = predictor.predict_encoded(_with_column(inputs, inputs[random.permutation(len(rows))], own))
        rise, effects = (
            (score(metric, answers, after, target, None, weights) - error) / unit,
            (before - after).reshape(len(rows), -1),
        )
        direction = ""
        if own.positions and rise > NOTICEABLE:
            direction = _direction(target, encoding, column, dense_of(inputs)[:, own.positions[0]], effects)
        found.append(Influence(column.name, rise, direction))
    return sorted(found, key=lambda influence: -influence.rise)[:_COLUMNS]


def _with_column(inputs: Inputs, others: Inputs, slots: Slots) -> Inputs:
    """The rows with one column's values taken from the others."""
    dense, places = dense_of(inputs).copy(), [*slots.positions, *slots.vectors]
    dense[:, places] = dense_of(others)[:, places]
    return inputs_of(dense, with_terms(inputs, slots.terms, others, slots.terms))


def _direction(target: Target, encoding: TableEncoding, column: Column, values: np.ndarray, effects: np.ndarray) -> str:
    """`effects` is how much each row's own value moves each output, against a random row's value."""
    output = int(effects.std(axis=0).argmax()) if target.positive is None else target.positive
    effect, kind = effects[:, output], KINDS[column.kind]
    what = f"the chance of {target.classes[output]!r}" if target.classes else "the prediction"
    if column.levels:
        codes = [code for code in range(1, len(column.levels) + 1) if (values == code).sum() >= _LEAST_ROWS]
        ranked = [
            column.levels[code - 1] or "(blank)" for code in sorted(codes, key=lambda c: effect[values == c].mean())
        ]
        return f"{ranked[-1]!r} raises {what} most, and {ranked[0]!r} lowers it most" if len(ranked) > 1 else ""
    if "value" not in column.scales or not values.std() or not effect.std():
        return ""
    slope = np.corrcoef(values, effect)[0, 1]
    if abs(slope) > 0.35:
        return f"{kind.higher} {'raise' if slope > 0 else 'lower'} {what}"
    bands = np.searchsorted(np.unique(np.quantile(values, np.linspace(0, 1, _BANDS + 1)[1:])), values)
    by_effect = sorted(np.unique(bands), key=lambda band: effect[bands == band].mean())
    if kind.show is None or len(by_effect) < 4:
        return "no single direction"
    low, high = (
        decoded(encoding, column, float(np.median(values[bands == band]))) for band in (by_effect[0], by_effect[-1])
    )
    return f"{what} is highest near {kind.show(high)}, and lowest near {kind.show(low)}"
