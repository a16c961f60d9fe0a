"""A linear model and boosted trees on the same split, to show whether the search was worth it."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import threadpoolctl
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, OneHotEncoder, StandardScaler

from automl.data.bags.rows import BaggedRows, Inputs, bags_of, dense_of
from automl.data.dataset import Dataset, TestSet
from automl.networks.cost import used_vectors
from automl.scoring.decisions import Weights, of_rows
from automl.scoring.intervals import estimate
from automl.scoring.scores import best_threshold, has_threshold, score
from automl.scoring.tasks import TASKS
from automl.spec.choices import TaskName
from automl.spec.encoding import Target
from automl.spec.recipe import Recipe, Shape
from automl.spec.result import Baseline

_WORK = 8_000_000  # rows x columns x outputs, beyond which the baselines learn from a sample
_MAX_CLASSES = 100
_MAX_TREE_LEVELS = 255
_PENALTIES = (0.03, 0.3, 3.0, 30.0, 300.0, 3000.0)
_TUNING_ROWS = 4_000
_PART = 20_000  # test rows
_LENGTH = 3.0
_WIDE_STEPS = 50  # of a solver, on thousands of features


class _Peers(NamedTuple):
    linear: Callable[[float], Any]  # from its penalty
    trees: Callable[[np.ndarray], Any]  # from the answers that they will learn
    predict: Callable[[Any, Any, Target], np.ndarray]


def score_baselines(metric: str, data: Dataset, test: TestSet) -> list[Baseline]:
    target, peers, shape = data.target, _PEERS[data.target.task], data.shape
    # They get the same chance to tune a threshold as we had, which costs them one fold.
    rows = data.training_rows[0] if has_threshold(metric, target) else np.arange(len(data.answers))
    values = shape.inputs[0] + sum(bag.entries for bag in shape.bags)
    most = max(2000, int(_WORK // (values * (target.outputs if target.outputs > 2 else 1))))
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:most])
    if target.outputs > _MAX_CLASSES or len(np.unique(data.answers[rows])) < 2:
        return []

    baselines, held, answers = [], data.validation_rows[0], data.answers[rows]
    if metric == "mae":  # where most answers equal the median, the trees would find every row's gradient the same
        answers = answers + 1e-6 * target.spread * np.random.default_rng(0).normal(size=len(rows))
    with threadpoolctl.threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        models = {
            "linear model": make_pipeline(_Features(shape), _linear(peers, _best_penalty(data, peers, most), shape))
        }
        if not shape.is_all_contents:  # trees are slow on n-grams and on an encoder's features, and get neither
            trees = peers.trees(answers)
            trees.set_params(categorical_features=_categories(shape), random_state=0, scoring="loss")
            if metric == "mae":
                trees.set_params(loss="absolute_error")
            models["boosted trees"] = make_pipeline(FunctionTransformer(lambda inputs: _plain(inputs, shape)), trees)
        for name, model in models.items():
            model.fit(data.inputs[rows], answers, **{f"{model.steps[-1][0]}__sample_weight": _weights(data, rows)})
            threshold = None
            if has_threshold(metric, target):
                validation = peers.predict(model, data.inputs[held], target)
                threshold = best_threshold(metric, data.answers[held], validation, target, of_rows(data.weights, held))
            parts = (test.inputs[start : start + _PART] for start in range(0, len(test.inputs), _PART))
            predictions = np.concatenate([peers.predict(model, part, target) for part in parts])
            value, left_out = estimate(metric, test.answers, predictions, target, threshold, test.units, test.weights)
            if np.isfinite(value):
                baselines.append(Baseline(name=name, value=value, training_rows=len(rows), left_out=tuple(left_out)))
    return baselines


class _Features(TransformerMixin, BaseEstimator):
    """For the linear model: codes one-hot, each encoder's vectors centred and as long as a bag, and the terms seen."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def fit(self, inputs: Inputs, answers: Any = None) -> Self:
        shape, bags = self.shape, bags_of(inputs)
        encoder = OneHotEncoder(handle_unknown="ignore", max_categories=200, dtype=np.float32)
        steps = [("codes", encoder, list(shape.code_positions))]
        steps.append(("numbers", "passthrough", list(range(shape.code_positions.start))))
        for start, size, _ in used_vectors(Recipe(), shape):
            unit = make_pipeline(StandardScaler(with_std=False), Normalizer(), FunctionTransformer(_lengthened))
            steps.append((f"vectors {start}", unit, list(range(start, start + size))))
        self.dense_ = ColumnTransformer(steps).fit(dense_of(inputs)) if shape.inputs[0] else None
        self.terms_ = None if bags is None else np.unique(bags.terms)
        return self

    def transform(self, inputs: Inputs) -> Any:
        parts = [self.dense_.transform(dense_of(inputs))] if self.dense_ else []
        if isinstance(inputs, BaggedRows):
            terms = _lengthened(inputs.bags.matrix()[:, self.terms_])
            return sparse.hstack([*map(sparse.csr_array, parts), terms], "csr")
        return parts[0]


def _weights(data: Dataset, rows: np.ndarray) -> Weights:
    """With a mean of 1, which the penalties expect."""
    return None if data.weights is None else data.weights[rows] / data.weights[rows].mean()


def _lengthened(features: Any) -> Any:
    """Features of length 1 need a far lower penalty than scaled numbers do."""
    return _LENGTH * features


def _plain(inputs: Inputs, shape: Shape) -> np.ndarray:
    return dense_of(inputs)[:, : shape.code_positions.stop]


def _linear(peers: _Peers, penalty: float, shape: Shape) -> Any:
    model = peers.linear(penalty)
    return model.set_params(max_iter=_WIDE_STEPS) if shape.bags or shape.vectors else model


def _best_penalty(data: Dataset, peers: _Peers, most: int) -> float:
    """On the first fold, and a sample of rows."""
    random, count = np.random.default_rng(0), min(most, _TUNING_ROWS)
    rows, held = (random.permutation(each[0])[:count] for each in (data.training_rows, data.validation_rows))
    if len(np.unique(data.answers[rows])) < 2 or data.shape.is_all_contents:
        return 1.0
    features = _Features(data.shape).fit(data.inputs[rows])
    inputs, held_inputs = features.transform(data.inputs[rows]), features.transform(data.inputs[held])

    def error(penalty: float) -> float:
        model = _linear(peers, penalty, data.shape).fit(inputs, data.answers[rows], _weights(data, rows))
        predictions = peers.predict(model, held_inputs, data.target)
        metric, weights = TASKS[data.target.task].error, of_rows(data.weights, held)
        return score(metric, data.answers[held], predictions, data.target, None, weights)

    return min(_PENALTIES, key=error)


def _categories(shape: Shape) -> list[int] | None:
    """The positions that the trees should take as categories."""
    codes = enumerate(zip(shape.code_positions, shape.levels, strict=True))
    found = [place for index, (place, count) in codes if index not in shape.integer_codes and count <= _MAX_TREE_LEVELS]
    return found or None


def _tree_classifier(answers: np.ndarray) -> HistGradientBoostingClassifier:
    """Its early stopping splits by class, which fails on a very rare one."""
    return HistGradientBoostingClassifier(early_stopping=bool(len(answers) >= 200 and np.bincount(answers).min() >= 10))


def _probabilities(model: Any, inputs: Any, target: Target) -> np.ndarray:
    known = model.predict_proba(inputs)
    probabilities = np.zeros((len(known), target.outputs))
    probabilities[:, model.classes_] = known
    return probabilities


def _numbers(model: Any, inputs: Any, target: Target) -> np.ndarray:
    numbers = model.predict(inputs)
    return np.maximum(numbers, 0) if target.never_negative else numbers


_PEERS: dict[TaskName, _Peers] = {
    "classification": _Peers(
        lambda penalty: LogisticRegression(C=1 / penalty, max_iter=200), _tree_classifier, _probabilities
    ),
    "regression": _Peers(Ridge, lambda answers: HistGradientBoostingRegressor(), _numbers),
}
