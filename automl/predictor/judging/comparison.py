"""Two models on the same labelled rows."""

from typing import Any, Literal

import numpy as np

from automl.data.read.table import folded
from automl.errors import InputError, some
from automl.predictor.predictor import Predictor
from automl.scoring.intervals import Estimate, difference
from automl.scoring.metrics import as_loss, metrics_of
from automl.spec.result import Comparison


def compare(first: Predictor, second: Predictor, data: Any, metric: str | None, encoding: str | None) -> Comparison:
    """By the first's metric, unless another is named, and with the first's groups, times and weights."""
    target, metric = first.target, metric or first.metric
    _check_alike(first, second)
    if metric != first.metric and metric not in metrics_of(target.task):
        raise InputError(
            f"The metric must be the name of one for these models. Choose from {some(metrics_of(target.task), 10)}."
        )
    own, other = first.judged(data, encoding), second.judged(data, encoding)
    _, rows, other_rows = np.intersect1d(own.places, other.places, return_indices=True)
    own, other = own.rows(rows), other.rows(other_rows)
    units = other.units if own.units is None else own.units
    scores = [
        judged._replace(units=units, weights=own.weights).scores(metric, predictor.threshold)
        for judged, predictor in ((own, first), (other, second))
    ]
    if any(metric not in each.metrics for each in scores):
        raise InputError(f"{metric} cannot be told from these rows, as too few of their answers differ. Give more.")
    estimates = [Estimate(each.metrics[metric], each.left_out) for each in scores]
    interval, change = difference(*estimates), estimates[1].value - estimates[0].value
    better: Literal["first", "second"] | None = None
    if interval and (interval[0] > 0 or interval[1] < 0):
        better = "second" if as_loss(metric, change) < 0 else "first"
    return Comparison(
        metric=metric, first=scores[0], second=scores[1], difference=change, interval=interval, better=better
    )


def _check_alike(first: Predictor, second: Predictor) -> None:
    own, other = first.target, second.target
    if (own.task, folded(own.name), own.cut) != (other.task, folded(other.name), other.cut):
        raise InputError(
            f"One model is a {own.task} of {own.name!r}, and the other a {other.task} of {other.name!r}. "
            "Compare two that predict the same."
        )
    if own.positive is not None and other.positive is not None and own.positive_label != other.positive_label:
        raise InputError(
            f"The positive class of one model is {own.positive_label!r}, and that of the other "
            f"{other.positive_label!r}. Train both with the same --positive."
        )
