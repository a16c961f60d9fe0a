"""A quick model on a sample of the rows, which shows how much a split would flatter."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

_ROWS = 6_000
_RUN = 30  # rows that follow one another in time
_CLASSES = 6
_FOLDS = 4


@dataclass(frozen=True)
class Probe:
    values: dict[str, Any]  # each input column, as read
    answers: np.ndarray  # (all rows, outputs)
    rows: np.ndarray  # that it may use

    @classmethod
    def of(cls, values: dict[str, Any], answers: np.ndarray, rows: np.ndarray) -> Probe:
        return cls(values, as_numbers(answers), rows)

    def sample(self) -> Probe:
        return replace(self, rows=np.random.default_rng(0).permutation(self.rows)[:_ROWS])

    def around(self, times: np.ndarray) -> Probe:
        """A sample of the rows that have a time, in which neighbours in time stay together."""
        random = np.random.default_rng(0)
        rows = random.permutation(self.rows[~np.isnan(times[self.rows])])
        rows = rows[np.argsort(times[rows], kind="stable")]
        runs = np.arange(len(rows)) // _RUN
        return replace(self, rows=rows[np.isin(runs, random.permutation(runs[-1] + 1)[: _ROWS // _RUN])])

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        return {name: _numbers(values[self.rows]) for name, values in self.values.items()}

    def residuals(self, names: Sequence[str]) -> np.ndarray:
        """What these columns leave unexplained, with each row predicted by the trees that did not see it."""
        answers = self.answers[self.rows]
        forest = _fitted(self._matrix(names), answers, bootstrap=True, oob_score=True)
        return answers - forest.oob_prediction_.reshape(answers.shape)

    def errors_by_group(self, groups: np.ndarray) -> np.ndarray:
        """Each row's error from a model that has not seen its group."""
        folds, errors = pd.factorize(groups[self.rows])[0] % _FOLDS, np.zeros(len(self.rows))
        for fold in np.unique(folds):
            errors[folds == fold] = self.errors(folds == fold)
        return errors

    def errors(self, held: np.ndarray) -> np.ndarray:
        """Those of the held rows, from a model of the others."""
        matrix, answers = self._matrix(list(self.columns)), self.answers[self.rows]
        if held.all() or not held.any():
            return np.zeros(held.sum())
        predictions = _fitted(matrix[~held], answers[~held]).predict(matrix[held])
        return ((answers[held] - predictions.reshape(held.sum(), -1)) ** 2).sum(axis=1)

    def _matrix(self, names: Sequence[str]) -> np.ndarray:
        return np.stack([self.columns[name] for name in names] or [np.zeros(len(self.rows))], axis=1)


def as_numbers(answers: np.ndarray) -> np.ndarray:
    """(rows, outputs). Each common class becomes a column of 0 and 1, so that one kind of model serves every task."""
    if answers.dtype.kind == "f":
        return answers[:, None]
    codes = pd.factorize(answers)[0]
    common = np.argsort(-np.bincount(codes), kind="stable")[:_CLASSES]
    return (codes[:, None] == common).astype(np.float32)


def _numbers(values: np.ndarray | pd.Categorical) -> np.ndarray:
    """Ranks, with the missing values first. Categories count in the order of their names."""
    return pd.Series(np.asarray(values)).rank(na_option="top").to_numpy()


def _fitted(matrix: np.ndarray, answers: np.ndarray, **options: bool) -> Any:
    from sklearn.ensemble import ExtraTreesRegressor  # it takes a second to import, and most tables need no probe

    tried = min(20, max(3, matrix.shape[1] // 2), matrix.shape[1])
    forest = ExtraTreesRegressor(30, min_samples_leaf=5, max_features=tried, random_state=0, **options)
    with warnings.catch_warnings(action="ignore"):
        return forest.fit(matrix, answers.squeeze(axis=1) if answers.shape[1] == 1 else answers)
