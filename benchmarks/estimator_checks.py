"""scikit-learn's own checks of an estimator. Every fit is a study, so they take too long for the test suite."""

import argparse
import collections

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.estimator_checks import check_estimator

import automl
from automl.data.split.choose import MIN_ROWS


class Repeating:
    """Some checks fit on fewer rows than a search takes. With each row repeated, what they are about is checked too."""

    def fit(self, X, y, sample_weight=None):
        try:
            return super().fit(X, y, sample_weight)
        except automl.InputError as error:
            if "n_samples" not in str(error) or "n_samples=1," in str(error):
                raise
            given = [each for each in (X.toarray() if issparse(X) else X, y, sample_weight) if each is not None]
            return super().fit(*(np.repeat(np.asarray(each), MIN_ROWS, axis=0) for each in given))


class Classifier(Repeating, automl.AutoMLClassifier):
    pass


class Regressor(Repeating, automl.AutoMLRegressor):
    pass


def show(check_name, status, exception, **_):
    if status != "passed":
        print(f"{check_name}: {status}. {' '.join(str(exception).split())[:300]}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["classifier", "regressor"])
    kind = Classifier if parser.parse_args().task == "classifier" else Regressor
    estimator = kind(timeout=None, trials=1, workers=1, options={"folds": 1})
    results = check_estimator(estimator, on_fail=None, on_skip=None, callback=show)
    print(dict(collections.Counter(result["status"] for result in results)))
