"""The columns of `automl predict`, for encoded rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from automl.data.bags.rows import Inputs
from automl.errors import InputError
from automl.predictor.guidance.guide import Columns, Guide
from automl.scoring.decisions import decide
from automl.spec.encoding import Target

_BETWEEN = " | "  # plausible labels, where a cell must be text


@dataclass(frozen=True)
class Outputs:
    target: Target
    guide: Guide
    threshold: float | None
    interval: float | None
    explain: int | None
    as_text: bool  # else labels have their own type, and the plausible ones are a list

    def __post_init__(self) -> None:
        if self.interval is not None and not (isinstance(self.interval, Real) and 0 < self.interval < 1):
            raise InputError(f"The interval is {self.interval!r}. Give the share that it should cover, such as 0.9.")
        if self.explain is not None and not (isinstance(self.explain, Integral) and self.explain > 0):
            raise InputError(f"explain is {self.explain!r}. Give the number of reasons, such as 3.")

    def of(self, inputs: Inputs, predictions: np.ndarray, cells: Callable[[], Sequence[Sequence[Any]]]) -> Columns:
        """`cells` gives those of each input column, as they came."""
        if self.target.classes:
            called = decide(predictions, self.target, self.threshold)
            columns = self._of_classes(predictions, called)
        else:
            called, columns = np.zeros(len(predictions), int), {"prediction": predictions}
            if self.interval:
                columns |= self.guide.interval(inputs, predictions, self.interval)
        if self.explain:
            columns |= self.guide.reasons(self.guide.effects(inputs, predictions, called), cells(), self.explain)
        return columns

    def _of_classes(self, probabilities: np.ndarray, called: np.ndarray) -> Columns:
        labels = np.array(self.target.classes, object) if self.as_text else self.target.labels
        columns = {"prediction": labels[called]}
        columns |= {f"probability_{label}": probabilities[:, i] for i, label in enumerate(self.target.classes)}
        if self.interval:
            sets = (labels[own].tolist() for own in self.guide.plausible(probabilities, called, self.interval))
            columns["plausible"] = np.fromiter(map(as_text, sets) if self.as_text else sets, object, len(called))
        return columns


def as_text(cell: object) -> str:
    return _BETWEEN.join(map(str, cell)) if isinstance(cell, list) else str(cell)
