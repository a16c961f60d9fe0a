"""The parts of a report that need the data: which columns matter, and which images go wrong."""

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
from PIL import Image

from automl.data.columns import KINDS
from automl.data.dataset import TestSet
from automl.data.inputs.rows import decoded
from automl.predictor.predictor import Predictor
from automl.scoring.decisions import decide
from automl.scoring.scores import score
from automl.scoring.tasks import TASKS
from automl.spec.encoding import Column, TableEncoding, Target
from automl.spec.layout import Layout

_PREDICTIONS = 100_000  # rows times columns
_LEAST_ROWS = 10  # of a category, for it to be named
_COLUMNS = 15
_MISTAKES = 24
_BANDS = 12


class Influence(NamedTuple):
    column: str
    rise: float  # of the error when the column is shuffled, as a share of the error
    direction: str


class Mistake(NamedTuple):
    png: str  # base64
    actual: str
    predicted: str
    confidence: float


class Explained(NamedTuple):
    influences: Sequence[Influence] = ()
    mistakes: Sequence[Mistake] = ()


def explain(predictor: Predictor, test: TestSet) -> Explained:
    return _EXPLANATIONS[predictor.encoding.kind](predictor, test)


def _influences(predictor: Predictor, test: TestSet) -> Explained:
    """Shuffle each column among the test rows, and see how the predictions change. Strongest first."""
    random, target, encoding = np.random.default_rng(0), predictor.target, cast(TableEncoding, predictor.encoding)
    known, slots = np.flatnonzero(target.knows(test.answers)), Layout.of(encoding).slots
    count = int(np.clip(_PREDICTIONS // len(encoding.columns), 100, 3000))
    rows = np.resize(random.permutation(known), min(count, 5 * len(known)))  # few rows are shuffled several times
    inputs, answers, metric = test.inputs[rows], test.answers[rows], TASKS[target.task].error
    before = predictor.predict_encoded(inputs)
    error, found = max(score(metric, answers, before, target), 1e-12), []
    for column in encoding.columns:
        places, shuffled = slots[column.name].positions, inputs.copy()
        shuffled[:, places] = inputs[:, places][random.permutation(len(rows))]
        after = predictor.predict_encoded(shuffled)
        rise = score(metric, answers, after, target) / error - 1
        effects = (before - after).reshape(len(rows), -1)
        found.append(
            Influence(column.name, rise, _direction(predictor.target, encoding, column, inputs[:, places[0]], effects))
        )
    return Explained(influences=sorted(found, key=lambda influence: -influence.rise)[:_COLUMNS])


def _mistakes(predictor: Predictor, test: TestSet) -> Explained:
    """The wrong predictions that the model was surest of."""
    classes = predictor.target.classes
    if not classes:
        return Explained()
    probabilities = predictor.predict_encoded(test.inputs)
    called = decide(probabilities, predictor.target, predictor.threshold)
    confidence = probabilities[np.arange(len(called)), called]
    wrong = np.flatnonzero((called != test.answers) & (test.answers < len(classes)))
    mistakes = [
        Mistake(_png(test.inputs[row]), classes[test.answers[row]], classes[called[row]], confidence[row])
        for row in wrong[np.argsort(-confidence[wrong])][:_MISTAKES]
    ]
    return Explained(mistakes=mistakes)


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


def _png(pixels: np.ndarray) -> str:
    if pixels.dtype != np.uint8:
        pixels = (255 * (pixels - pixels.min()) / (np.ptp(pixels) or 1)).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[:, :, 0]).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


_EXPLANATIONS = {"rows": _influences, "pixels": _mistakes}
