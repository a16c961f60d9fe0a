"""scikit-learn estimators whose `fit` is a search."""

import dataclasses
import tempfile
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from automl import api
from automl.data.read.raw import are_texts, frame_of
from automl.data.read.table import table_of
from automl.data.split.choose import MIN_ROWS
from automl.errors import InputError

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
        metric: str | Callable[..., float] | None = None,
        seed: int = 0,
        workers: int | None = None,
        storage: str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.timeout, self.trials, self.metric, self.seed = timeout, trials, metric, seed
        self.workers, self.storage, self.options = workers, storage, options

    def _search(self, inputs: Any, answers: np.ndarray, weights: Any, groups: Any, **fixed: Any) -> None:
        options = {"test_fraction": _TEST_FRACTION, **self.get_params(), **(self.options or {}), **fixed}
        del options["options"]
        options |= {
            name: np.asarray(each) for name, each in (("weight", weights), ("group", groups)) if each is not None
        }
        inputs = self._inputs(inputs, reset=True)
        if inputs.ndim == 2:  # an estimator fits what it is given, however well a column explains the target
            names = table_of(frame_of(inputs[:1])).frame.columns
            options.setdefault("allow", tuple(names))
        with tempfile.TemporaryDirectory() as folder:
            options["storage"] = options["storage"] or f"sqlite:///{folder}/automl.db"
            run = api.optimize(data=(inputs, answers), **options)
            self.predictor_ = dataclasses.replace(
                run.predictor, own_data=None, recover=None
            )  # which would need the database
            self.trials_, self.summary_ = run.trials(), run.summary()

    def _inputs(self, inputs: Any, reset: bool = False) -> Any:
        if not reset:
            check_is_fitted(self, "predictor_")
        if are_texts(inputs):
            if not reset:
                return inputs
            inputs = frame_of(inputs)
        is_frame = isinstance(inputs, pd.DataFrame)
        if not is_frame:
            checks = {"accept_sparse": "csr", "dtype": None, "ensure_all_finite": False, "allow_nd": True}
            inputs = validate_data(self, inputs, reset=reset, **checks)
        elif reset:  # the predictor matches a frame's columns by name
            validate_data(self, inputs, reset=True, skip_check_array=True)
        if reset and inputs.shape[0] < MIN_ROWS:
            raise InputError(f"X has n_samples={inputs.shape[0]}, and a search needs {MIN_ROWS}. Give more.")
        if scipy.sparse.issparse(inputs):
            return inputs
        if hasattr(self, "feature_names_in_"):
            return inputs if is_frame else pd.DataFrame(inputs, columns=self.feature_names_in_)
        return inputs.to_numpy() if is_frame else inputs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        tags.non_deterministic = True  # a timeout decides how many trials there are
        return tags


class AutoMLClassifier(ClassifierMixin, _Search):
    __doc__ = _Search.__doc__

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        positive = (self.options or {}).get("positive", self.classes_[-1] if len(self.classes_) == 2 else None)
        index = None if positive is None else list(self.classes_).index(positive)
        self._search(X, codes, sample_weight, groups, task="classification", positive=index)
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        self._search(X, column_or_1d(y, dtype=np.float64, warn=True), sample_weight, groups, task="regression")
        return self

    def predict(self, X: Any) -> np.ndarray:
        inputs = self._inputs(X)
        return self.predictor_.predict(inputs)
