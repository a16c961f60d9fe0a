"""A linear model and boosted trees on the same split, to show whether the search was worth it."""

import warnings
from typing import Any

import numpy as np
import threadpoolctl
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from automl.data.dataset import Dataset, TestSet
from automl.data.encoding import category_codes
from automl.spec.choices import METRICS
from automl.spec.definition import Definition
from automl.spec.encoding import TableEncoding
from automl.spec.result import Baseline
from automl.training import metrics

_WORK = 8_000_000  # rows x columns x outputs, beyond which the baselines learn from a sample
_MAX_CLASSES = 100
_MAX_TREE_LEVELS = 255


def score_baselines(definition: Definition, data: Dataset, test: TestSet) -> list[Baseline]:
    encoding, target, metric = definition.data.encoding, data.target, definition.metric
    if not isinstance(encoding, TableEncoding) or target.outputs > _MAX_CLASSES:
        return []
    # They get the same chance to tune a threshold as we had, which costs them one fold.
    tunes = METRICS[metric].tunes_threshold and target.positive is not None
    rows = data.training_rows[0] if tunes else np.arange(len(data.answers))
    most = max(2000, _WORK // (data.inputs.shape[1] * (target.outputs if target.outputs > 2 else 1)))
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:most])
    if target.classes and len(np.unique(data.answers[rows])) < 2:
        return []

    baselines = []
    with threadpoolctl.threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name, model in _models(data, category_codes(encoding), len(rows)).items():
            model.fit(data.inputs[rows], data.answers[rows])
            held, threshold = data.validation_rows[0], None
            if tunes:
                threshold = metrics.best_threshold(
                    metric, data.answers[held], _predict(model, data.inputs[held], data), target
                )
            value = metrics.score(metric, test.answers, _predict(model, test.inputs, data), target, threshold)
            baselines += [Baseline(name=name, value=value, training_rows=len(rows))] if np.isfinite(value) else []
    return baselines


def _models(data: Dataset, categories: dict[int, int], rows: int) -> dict[str, Any]:
    codes = list(range(data.shape.numbers + data.shape.flags, data.inputs.shape[1]))
    one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=200, dtype=np.float32)
    expand = ColumnTransformer([("codes", one_hot, codes)], remainder="passthrough")
    options = {
        "categorical_features": [column for column, count in categories.items() if count <= _MAX_TREE_LEVELS] or None,
        "random_state": 0,
        "scoring": "loss",
    }
    if not data.target.classes:
        return {
            "linear model": make_pipeline(expand, Ridge()),
            "boosted trees": HistGradientBoostingRegressor(**options),
        }
    # Its early stopping splits by class, which fails on a very rare one.
    stops = rows >= 200 and np.bincount(data.answers).min() * rows / len(data.answers) >= 10
    return {
        "linear model": make_pipeline(expand, LogisticRegression(max_iter=200)),
        "boosted trees": HistGradientBoostingClassifier(early_stopping=bool(stops), **options),
    }


def _predict(model: Any, inputs: np.ndarray, data: Dataset) -> np.ndarray:
    if not data.target.classes:
        numbers = model.predict(inputs)
        return np.maximum(numbers, 0) if data.target.never_negative else numbers
    probabilities = np.zeros((len(inputs), data.target.outputs))
    probabilities[:, model.classes_] = model.predict_proba(inputs)
    return probabilities
