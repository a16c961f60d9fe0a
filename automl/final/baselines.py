"""A linear model and boosted trees on the same split, to show whether the search was worth it."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import threadpoolctl
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from automl.data.dataset import Dataset, TestSet
from automl.scoring.intervals import estimate
from automl.scoring.scores import best_threshold, has_threshold, score
from automl.scoring.tasks import TASKS
from automl.spec.choices import TaskName
from automl.spec.encoding import Target
from automl.spec.recipe import Shape
from automl.spec.result import Baseline

_WORK = 8_000_000  # rows x columns x outputs, beyond which the baselines learn from a sample
_MAX_CLASSES = 100
_MAX_TREE_LEVELS = 255
_PENALTIES = (0.03, 0.3, 3.0, 30.0, 300.0, 3000.0)
_TUNING_ROWS = 4_000


class _Peers(NamedTuple):
    linear: Callable[[float], Any]  # from its penalty
    trees: Callable[[np.ndarray], Any]  # from the answers that they will learn
    predict: Callable[[Any, np.ndarray, Target], np.ndarray]


def score_baselines(metric: str, data: Dataset, test: TestSet) -> list[Baseline]:
    target, peers = data.target, _PEERS[data.target.task]
    # They get the same chance to tune a threshold as we had, which costs them one fold.
    rows = data.training_rows[0] if has_threshold(metric, target) else np.arange(len(data.answers))
    most = max(2000, _WORK // (data.inputs.shape[1] * (target.outputs if target.outputs > 2 else 1)))
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:most])
    if target.outputs > _MAX_CLASSES or len(np.unique(data.answers[rows])) < 2:
        return []

    baselines, held = [], data.validation_rows[0]
    with threadpoolctl.threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        trees = peers.trees(data.answers[rows])
        models = {
            "linear model": make_pipeline(_one_hot(data.shape), peers.linear(_best_penalty(data, peers, most))),
            "boosted trees": trees.set_params(
                categorical_features=_categories(data.shape), random_state=0, scoring="loss"
            ),
        }
        for name, model in models.items():
            model.fit(data.inputs[rows], data.answers[rows])
            validation = peers.predict(model, data.inputs[held], target)
            threshold = best_threshold(metric, data.answers[held], validation, target)
            predictions = peers.predict(model, test.inputs, target)
            value, left_out = estimate(metric, test.answers, predictions, target, threshold, test.units)
            if np.isfinite(value):
                baselines.append(Baseline(name=name, value=value, training_rows=len(rows), left_out=tuple(left_out)))
    return baselines


def _best_penalty(data: Dataset, peers: _Peers, most: int) -> float:
    """On the first fold, and a sample of rows."""
    random, count = np.random.default_rng(0), min(most, _TUNING_ROWS)
    rows, held = (random.permutation(each[0])[:count] for each in (data.training_rows, data.validation_rows))
    if len(np.unique(data.answers[rows])) < 2:
        return 1.0
    one_hot = _one_hot(data.shape).fit(data.inputs[rows])
    inputs, held_inputs = one_hot.transform(data.inputs[rows]), one_hot.transform(data.inputs[held])

    def error(penalty: float) -> float:
        predictions = peers.predict(peers.linear(penalty).fit(inputs, data.answers[rows]), held_inputs, data.target)
        return score(TASKS[data.target.task].error, data.answers[held], predictions, data.target)

    return min(_PENALTIES, key=error)


def _one_hot(shape: Shape) -> ColumnTransformer:
    encoder = OneHotEncoder(handle_unknown="ignore", max_categories=200, dtype=np.float32)
    return ColumnTransformer([("codes", encoder, list(shape.code_positions))], remainder="passthrough")


def _categories(shape: Shape) -> list[int] | None:
    """The positions that the trees should take as categories."""
    codes = enumerate(zip(shape.code_positions, shape.levels, strict=True))
    found = [place for index, (place, count) in codes if index not in shape.integer_codes and count <= _MAX_TREE_LEVELS]
    return found or None


def _tree_classifier(answers: np.ndarray) -> HistGradientBoostingClassifier:
    """Its early stopping splits by class, which fails on a very rare one."""
    return HistGradientBoostingClassifier(early_stopping=bool(len(answers) >= 200 and np.bincount(answers).min() >= 10))


def _probabilities(model: Any, inputs: np.ndarray, target: Target) -> np.ndarray:
    probabilities = np.zeros((inputs.shape[0], target.outputs))
    probabilities[:, model.classes_] = model.predict_proba(inputs)
    return probabilities


def _numbers(model: Any, inputs: np.ndarray, target: Target) -> np.ndarray:
    numbers = model.predict(inputs)
    return np.maximum(numbers, 0) if target.never_negative else numbers


_PEERS: dict[TaskName, _Peers] = {
    "classification": _Peers(
        lambda penalty: LogisticRegression(C=1 / penalty, max_iter=200), _tree_classifier, _probabilities
    ),
    "regression": _Peers(Ridge, lambda answers: HistGradientBoostingRegressor(), _numbers),
}
