"""scikit-learn's own checks of an estimator. Every fit is a study, so they take too long for the test suite."""

import argparse
import collections

from sklearn.utils.estimator_checks import check_estimator

import automl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("estimator", choices=["AutoMLClassifier", "AutoMLRegressor"])
estimator = getattr(automl, parser.parse_args().estimator)(timeout=None, trials=1, workers=1, options={"folds": 1})


def show(check_name, status, exception, **_):
    if status != "passed":
        print(f"{check_name}: {status}. {' '.join(str(exception).split())[:300]}", flush=True)


results = check_estimator(estimator, on_fail=None, on_skip=None, callback=show)
print(dict(collections.Counter(result["status"] for result in results)))
