"""A user's function as a metric. It is called as scikit-learn's are."""

import inspect
import math
from annotationlib import Format
from collections.abc import Callable

import numpy as np

from automl.errors import InputError
from automl.scoring.decisions import Weights
from automl.scoring.metrics.metric import Metric, as_given, called_classes
from automl.spec.encoding import Target
from automl.spec.own import OwnMetric


def metric_of(own: OwnMetric, is_strict: bool = False) -> Metric:
    """Where the function fails, as many do on rows that lack a class, the score is undefined unless `is_strict`."""
    takes_chances = own.function is not None and _takes_chances(own.function)

    def per_row(answers: np.ndarray, predictions: np.ndarray, target: Target, threshold: float | None) -> np.ndarray:
        step = called_classes if target.classes and not takes_chances else as_given
        return step(answers, predictions, target, threshold)

    def total(answers: np.ndarray, predictions: np.ndarray, weights: Weights, target: Target) -> float:
        if own.function is None:
            raise InputError(f"The metric {str(own)!r} is a function, which is never stored. Give it again.")
        known = target.knows(answers)
        answers, predictions = answers[known], predictions[known]
        if target.classes:
            answers = target.labels[answers]
            if not takes_chances:
                predictions = target.labels[predictions]
            elif target.positive is not None:
                predictions = predictions[:, target.positive]
        weighing = {} if weights is None else {"sample_weight": weights[known]}
        try:
            return float(own.function(answers, predictions, **weighing)) if known.any() else math.nan
        except Exception as error:
            if not is_strict:
                return math.nan
            raise InputError(f"The metric {str(own)!r} failed with {type(error).__name__}: {error}") from error

    return Metric(None, own.maximize, "the study's own metric", per_row, total, scale="any")


def _takes_chances(function: Callable[..., float]) -> bool:
    names = [*inspect.signature(function, annotation_format=Format.STRING).parameters, "", ""]
    return "prob" in names[1] or "score" in names[1]
