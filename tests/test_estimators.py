"""The scikit-learn estimators."""

import pickle

import numpy as np
import scipy.sparse
from sklearn.datasets import make_regression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import automl
from tests.support import customers


def test_the_estimators_work_in_scikit_learn():
    rows, options = customers(300), {"trials": 2, "timeout": None, "options": {"folds": 2}}
    pipeline = make_pipeline(StandardScaler(), automl.AutoMLRegressor(**options))
    assert cross_val_score(pipeline, rows[["months", "fee"]], rows.spend, cv=2, error_score="raise").min() > 0.8
    classifier = automl.AutoMLClassifier(**options).fit(rows[["plan", "months"]], rows.churn == "Yes")
    assert classifier.predict(rows).dtype == bool
    assert classifier.score(rows, rows.churn == "Yes") > 0.8
    assert classifier.predict_proba(rows).shape == (300, 2)


def test_an_exact_linear_target_and_a_wide_sparse_matrix_are_fitted():
    options = {"trials": 1, "timeout": None, "options": {"folds": 1}}
    X, y = make_regression(300, 5, random_state=0)
    assert automl.AutoMLRegressor(**options).fit(X, y).score(X, y) > 0.9

    rows = np.arange(200)
    words = scipy.sparse.csr_array((np.ones(200), (rows, rows % 10 * 5000)), shape=(200, 50_000))
    options["options"]["split"] = "random"
    classifier = pickle.loads(pickle.dumps(automl.AutoMLClassifier(**options).fit(words, rows % 10 < 5)))
    assert classifier.score(words, rows % 10 < 5) > 0.9
