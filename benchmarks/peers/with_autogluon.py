"""AutoGluon's `best_quality`, told the task and the metric. It runs in an environment of its own.

Reads train.csv and test.csv in the working folder, and prints the test error. Its time limit covers `fit` alone.
"""

import sys
import time

import pandas as pd
from autogluon.tabular import TabularPredictor

target, task, seconds = sys.argv[1:]
train, test = (
    pd.read_csv(f"{part}.csv", skipinitialspace=True, na_values="?", low_memory=False) for part in ("train", "test")
)
if task == "regression":
    problem, metric = task, "root_mean_squared_error"
else:
    problem, metric = "binary" if train[target].nunique() == 2 else "multiclass", "log_loss"
began = time.monotonic()
predictor = TabularPredictor(target, problem, metric, verbosity=0)
predictor.fit(train, time_limit=float(seconds), presets="best_quality")
print(f"AutoGluon took {time.monotonic() - began:.0f} s for", *predictor.model_names(), file=sys.stderr)
print(-predictor.evaluate(test, auxiliary_metrics=False)[metric])
