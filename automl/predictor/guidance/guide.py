"""A model's guidance at work."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from automl.data.bags.rows import Inputs, dense_of
from automl.data.read.cells import text_of
from automl.errors import InputError
from automl.predictor.guidance import drift, reasons, uncertainty
from automl.predictor.guidance.background import Background, Predict
from automl.predictor.guidance.drift import Counter, Part
from automl.scoring.rules import threshold_for
from automl.spec.encoding import Encoding, TableEncoding, Target
from automl.spec.guidance import Guidance
from automl.spec.layout import Layout
from automl.spec.result import Drift, Shift

Columns = dict[str, np.ndarray]

_SHOWN = 60  # characters of a cell
_MENTIONED_DISTANCE, _MENTIONED_IMPORTANCE, _MENTIONED = 0.05, 0.05, 3


class Guide:
    def __init__(
        self,
        guidance: Guidance,
        recover: Callable[[], Guidance] | None,
        encoding: Encoding,
        target: Target,
        predict: Predict,
    ) -> None:
        """`recover` fits what an older study has not stored."""
        self._stored, self._recover = guidance, recover
        self._encoding, self._target, self._predict = encoding, target, predict

    def threshold(self, rule: str) -> float:
        return threshold_for(rule, self._target, lambda: self._part("thresholds", "This rule"))

    def interval(self, inputs: Inputs, predictions: np.ndarray, coverage: float) -> Columns:
        calibration = self._part("calibration", "An interval")
        ends = uncertainty.interval(calibration, self._encoding, self._target, dense_of(inputs), predictions, coverage)
        return dict(zip(("lower", "upper"), ends, strict=True))

    def plausible(self, probabilities: np.ndarray, called: np.ndarray, coverage: float) -> list[np.ndarray]:
        """Each row's classes, the likeliest first."""
        found = uncertainty.plausible(self._part("calibration", "An interval"), probabilities, called, coverage)
        return [order[own[order]] for own, order in zip(found, np.argsort(-probabilities, axis=1), strict=True)]

    @property
    def usual(self) -> np.ndarray:
        """The prediction, or each probability, from which effects start."""
        return self._background.predictions.mean(axis=0)

    def effects(self, inputs: Inputs, predictions: np.ndarray, called: np.ndarray) -> np.ndarray:
        """(rows, columns): on the number, on the positive class's probability, or else on that of the class called."""
        background, columns = self._background, len(self._encoding.columns)
        if not len(inputs):
            return np.zeros((0, columns))
        outputs = called if self._target.positive is None else np.full(len(inputs), self._target.positive)
        return reasons.effects(background, self._predict, inputs, predictions, outputs, columns)

    def reasons(self, effects: np.ndarray, cells: Sequence[Sequence[Any]], count: int) -> Columns:
        """The largest effects of each row. `cells` has each column's, as they were given."""
        columns, found = self._encoding.columns, {}

        def reason(row: int, index: int) -> str:
            if columns[index].holds_images:
                return columns[index].name
            text = " ".join(text_of(cells[index][row])[: 2 * _SHOWN].split()) or "(blank)"
            return f"{columns[index].name} = {text if len(text) <= _SHOWN else text[: _SHOWN - 1] + '…'}"

        for place, chosen in enumerate(np.argsort(-np.abs(effects), axis=1, kind="stable").T[:count], 1):
            found[f"reason_{place}"] = np.array([reason(*cell) for cell in enumerate(chosen.tolist())], object)
            found[f"effect_{place}"] = effects[np.arange(len(effects)), chosen]
        return found

    def drift(self, parts: Iterable[Part]) -> Drift:
        profile, calibration = self._part("profile", "Drift"), self._whole.calibration
        counter = Counter(self._encoding, profile) if isinstance(self._encoding, TableEncoding) else None
        old = calibration.predictions if calibration else None
        rows, new = 0, drift.Histogram(len(old.counts) if old else 0)
        for part in parts:
            rows += len(part.inputs)
            if counter:
                counter.add(part)
            if old:
                new.add(drift.prediction_bins(self._predict(part.inputs), self._target, old.edges), part.weights)
        if not rows:
            raise InputError("There are no rows to compare with those of training. Give some.")
        columns = counter.shifts(self._importances) if counter else []
        predictions = drift.prediction_shift(old, new, self._target) if old else None
        has_moved = any(shift.has_moved for shift in (*columns, predictions) if shift)
        return Drift(rows=rows, has_moved=has_moved, columns=tuple(columns), predictions=predictions)

    def counter(self) -> Counter | None:
        """For the rows that are predicted, where that takes nothing but what is stored."""
        if self._stored.profile and isinstance(self._encoding, TableEncoding):
            return Counter(self._encoding, self._stored.profile)
        return None

    def worth_mentioning(self, counter: Counter) -> list[Shift]:
        if not any(counter.has_moved()):
            return []
        least = min(_MENTIONED_IMPORTANCE, 0.5 / len(self._encoding.columns))
        moved = [shift for shift in counter.shifts(self._importances) if shift.has_moved]
        mattering = [shift for shift in moved if (shift.importance or 0) >= least]
        return [shift for shift in mattering if shift.distance >= _MENTIONED_DISTANCE][:_MENTIONED]

    def _importances(self, inputs: Inputs) -> np.ndarray:
        return reasons.importances(self._background, self._predict, inputs, len(self._encoding.columns))

    @functools.cached_property
    def _background(self) -> Background:
        if not isinstance(self._encoding, TableEncoding):
            raise InputError("Reasons are columns of a table, and this model takes images alone. Leave them out.")
        profile, calibration = self._part("profile", "A reason"), self._whole.calibration
        return Background(Layout.of(self._encoding), profile, self._predict, calibration.usual if calibration else None)

    @functools.cached_property
    def _whole(self) -> Guidance:
        return self._recover() if self._recover else self._stored

    def _part(self, name: str, needing: str) -> Any:
        if (part := getattr(self._whole, name)) is None:
            raise InputError(
                f"{needing} needs figures from the study's own rows, which this model lacks. Export it again where "
                "the data is at hand, or with --data."
            )
        return part
