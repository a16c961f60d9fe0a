"""Where each row went."""

import io
from dataclasses import dataclass

import numpy as np
import pandas as pd

from automl.spec.definition import SplitRule

TRAIN_ONLY, TEST = -1, -2


@dataclass(frozen=True)
class Split:
    """Rows are counted among those that have an answer: first the data's, then those of separate test data."""

    used: np.ndarray  # bool, for each such row. False for a row of totals or a broken image
    places: np.ndarray  # int8, for each used row: the fold in which it validates, TRAIN_ONLY or TEST
    units: np.ndarray | None = None  # for each test row. Those with one code are not independent
    training_units: np.ndarray | None = None  # the same, for each of `training_rows`

    @property
    def training_rows(self) -> np.ndarray:
        """Those that train or validate."""
        return np.flatnonzero(self.places != TEST)

    @property
    def test_rows(self) -> np.ndarray:
        return np.flatnonzero(self.places == TEST)

    def fitting_rows(self, rule: SplitRule) -> np.ndarray:
        """Those that an encoding may learn from. Folds share one, and a holdout has no part in it."""
        return self.training_rows if rule.folds > 1 else np.flatnonzero(self.places == TRAIN_ONLY)

    @property
    def folds(self) -> np.ndarray:
        """The place of each of `training_rows`."""
        return self.places[self.places != TEST]

    def without(self, rows: np.ndarray) -> Split:
        keep, used = np.ones(len(self.places), bool), self.used.copy()
        keep[rows] = False
        used[self.used] = keep
        units = None if self.units is None else pd.factorize(self.units[keep[self.test_rows]])[0]
        training_units = None if self.training_units is None else self.training_units[keep[self.training_rows]]
        return Split(used, self.places[keep], units, training_units)

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez_compressed(file, **{name: array for name, array in vars(self).items() if array is not None})
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Split:
        return cls(**np.load(io.BytesIO(content), allow_pickle=False))
