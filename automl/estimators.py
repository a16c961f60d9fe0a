"""scikit-learn estimators whose `fit` is a search."""

import tempfile
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from automl import api

# Whoever calls `fit` scores on rows of their own, so the study keeps back as few as it can.
_TEST_FRACTION = 0.05


class _Search(BaseEstimator):
    """`options` takes any other option of `automl.optimize`. Each `fit` is a new study.

    Without `storage` the study is temporary: `trials_` and `summary_` remain.
    """

    def __init__(
        self,
        timeout: float | None = 60,
        trials: int | None = None,
        metric: str | None = None,
        seed: int = 0,
        workers: int | None = None,
        storage: str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.timeout, self.trials, self.metric, self.seed = timeout, trials, metric, seed
        self.workers, self.storage, self.options = workers, storage, options

    def _search(self, inputs: Any, answers: np.ndarray, **fixed: Any) -> None:
        options = {"test_fraction": _TEST_FRACTION, **self.get_params(), **(self.options or {}), **fixed}
        del options["options"]
        with tempfile.TemporaryDirectory() as folder:
            options["storage"] = options["storage"] or f"sqlite:///{folder}/automl.db"
            run = api.optimize(data=(self._inputs(inputs, reset=True), answers), **options)
            self.predictor_, self.trials_, self.summary_ = run.predictor, run.trials(), run.summary()

    def _inputs(self, inputs: Any, reset: bool = False) -> Any:
        if not reset:
            check_is_fitted(self, "predictor_")
        inputs = inputs.toarray() if scipy.sparse.issparse(inputs) else inputs
        inputs = inputs if isinstance(inputs, pd.DataFrame) else np.asarray(inputs)
        if reset or not isinstance(inputs, pd.DataFrame):  # the predictor matches a frame's columns by name
            validate_data(self, inputs, reset=reset, skip_check_array=True)
        if isinstance(inputs, pd.DataFrame) == hasattr(self, "feature_names_in_"):
            return inputs
        return (
            pd.DataFrame(inputs, columns=self.feature_names_in_)
            if hasattr(self, "feature_names_in_")
            else inputs.to_numpy()
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        tags.non_deterministic = True  # a timeout decides how many trials there are
        return tags


class AutoMLClassifier(ClassifierMixin, _Search):
    __doc__ = _Search.__doc__

    def fit(self, X: Any, y: Any) -> Self:
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        positive = (self.options or {}).get("positive", self.classes_[-1] if len(self.classes_) == 2 else None)
        index = None if positive is None else list(self.classes_).index(positive)
        self._search(X, codes, task="classification", positive=index)
        return self

    def predict(self, X: Any) -> np.ndarray:
        inputs = self._inputs(X)
        return self.classes_[self.predictor_.predict(inputs)]

    def predict_proba(self, X: Any) -> np.ndarray:
        inputs = self._inputs(X)
        known = self.predictor_.predict_proba(inputs)
        probabilities = np.zeros((len(known), len(self.classes_)))
        probabilities[:, self.predictor_.classes] = known
        return probabilities


class AutoMLRegressor(RegressorMixin, _Search):
    __doc__ = _Search.__doc__

    def fit(self, X: Any, y: Any) -> Self:
        self._search(X, column_or_1d(y, dtype=np.float64, warn=True), task="regression")
        return self

    def predict(self, X: Any) -> np.ndarray:
        inputs = self._inputs(X)
        return self.predictor_.predict(inputs)
