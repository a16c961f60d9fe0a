"""A target column as it was read, and what a task's reader is made of."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from automl.data.read.table import Table
from automl.scoring.decisions import Weights, of_rows
from automl.spec.encoding import Target


class Answers(NamedTuple):
    values: np.ndarray  # labels, or floats
    present: np.ndarray  # bool
    target: Target  # with the spelling and the type that they had
    weights: Weights = None

    def rows(self, chosen: np.ndarray) -> Answers:
        return Answers(self.values[chosen], self.present[chosen], self.target, of_rows(self.weights, chosen))


class Reader(NamedTuple):
    read: Callable[[Table, str, Target, bool], Answers]
    check: Callable[[Answers], None]  # refuses, before any split, what cannot be learned
    strata: Callable[[Answers], np.ndarray]  # codes that a split should spread evenly
    fit: Callable[[Answers, str | None], tuple[Target, list[str]]]  # on the training rows, with --positive
    encode: Callable[[Target, Answers], np.ndarray]
    is_sum: Callable[[Answers, int], bool]  # whether this row holds the sum of those above it
