"""The scikit-learn estimators."""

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
