"""Guidance for a model that has none stored: one of an older study, or a single trial."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from automl.data.dataset import Prepared
from automl.errors import InputError
from automl.final.models import ModelRemoved, chosen_blend, stored_predictor
from automl.final.standing import validation_predictions
from automl.predictor.guidance.fit import guidance_of, refitted
from automl.predictor.predictor import Predictor
from automl.spec.guidance import Guidance, Thresholds
from automl.spec.result import Blend
from automl.store.study import StoredStudy
from automl.study.asking.request import Request
from automl.study.loading import load_data


def guided_predictor(study: StoredStudy, request: Callable[[], Request]) -> Predictor:
    """The model that the study delivers. Guidance that it has not stored is fitted when it is first needed."""
    predictor = stored_predictor(study)
    if predictor.guidance.profile:
        return predictor
    recover = functools.cache(lambda: final_guidance(request(), study))
    return dataclasses.replace(predictor, recover=recover)


def final_guidance(request: Request, study: StoredStudy) -> Guidance:
    """Of the model that the study delivers, which after a split by time has an encoding of its own."""
    result = study.result()
    if result and result.guidance.profile:
        return result.guidance
    blend, prepared = chosen_blend(study), _data_at_hand(request)
    guidance = _fitted(study, blend, prepared)
    if not (result and result.refit):
        return guidance
    if prepared is None or prepared.all_rows is None:
        return guidance.replace(profile=None)
    return refitted(guidance, prepared.dataset.target, prepared.all_rows.dataset, prepared.all_rows.encoding)


def trial_guidance(request: Request, study: StoredStudy, trial: Blend) -> Guidance:
    return _fitted(study, trial, _data_at_hand(request))


def _data_at_hand(request: Request) -> Prepared | None:
    try:
        return load_data(request)
    except InputError:
        if request.brings_data:
            raise
        return None


def _fitted(study: StoredStudy, blend: Blend, prepared: Prepared | None) -> Guidance:
    """Without the data, as far as the stored result allows."""
    if prepared:
        with contextlib.suppress(ModelRemoved):
            return guidance_of(prepared.dataset, study.definition.data, validation_predictions(study, blend))
    result = study.result()
    return Guidance(
        thresholds=_stored_thresholds(study, result.by_threshold) if result and result.blend == blend else None
    )


def _stored_thresholds(study: StoredStudy, curves: dict[str, list[float]]) -> Thresholds | None:
    """From the curves of its report, which end before the threshold that calls every row."""
    target = study.definition.data.target
    if target.positive is None or not curves.get("threshold"):
        return None
    positives = target.shares[target.positive]
    everything = {"threshold": 0.0, "precision": positives, "recall": 1.0}
    thresholds, precisions, recalls = (np.array([*curves[name][::-1], last]) for name, last in everything.items())
    shares = positives * recalls / np.maximum(precisions, 1e-9)
    kept = shares * study.definition.data.rows >= 10
    return Thresholds(
        thresholds=thresholds[kept].tolist(),
        shares=np.maximum.accumulate(shares[kept]).clip(max=1).tolist(),
        precisions=precisions[kept].tolist(),
        recalls=recalls[kept].tolist(),
    )
