"""What takes a study's stored validation predictions together with its data."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable

import numpy as np
import pandas as pd

from automl.data.read.raw import index_of
from automl.errors import InputError
from automl.final.models import ModelRemoved, chosen_blend, stored_predictor
from automl.final.standing import validation_predictions
from automl.predictor.guidance.fit import guidance_of, refitted
from automl.predictor.predictor import Predictor
from automl.scoring.decisions import decide
from automl.spec.guidance import Guidance, Thresholds
from automl.spec.result import Blend
from automl.store.study import StoredStudy
from automl.study.asking.request import Request
from automl.study.loading import load_data, load_from_files


def guided_predictor(study: StoredStudy, request: Callable[[], Request]) -> Predictor:
    """The model that the study delivers. Guidance that it has not stored is fitted when it is first needed."""
    predictor = stored_predictor(study)
    if predictor.guidance.profile:
        return predictor
    recover = functools.cache(lambda: guidance_for(request(), study, chosen_blend(study), is_delivered=True))
    return dataclasses.replace(predictor, recover=recover)


def guidance_for(request: Request, study: StoredStudy, blend: Blend, is_delivered: bool) -> Guidance:
    """From the data where that is at hand, and else as far as the stored result allows."""
    result, definition = study.result(), study.definition.data
    result = result if result and result.blend == blend else None
    is_refitted = bool(result and result.refit)
    if result and result.guidance.profile and (is_delivered or not is_refitted):
        return result.guidance
    try:
        prepared = load_data(request)
        guidance = guidance_of(prepared.dataset, definition, validation_predictions(study, blend))
    except (InputError, ModelRemoved) as error:
        if request.brings_data and isinstance(error, InputError):
            raise
        return Guidance(thresholds=_stored_thresholds(study, result.by_threshold) if result else None)
    if is_delivered and is_refitted and prepared.all_rows:
        return refitted(guidance, definition.target, prepared.all_rows.dataset, prepared.all_rows.encoding)
    return guidance.replace(profile=None) if is_delivered and is_refitted else guidance


def out_of_fold(request: Request, study: StoredStudy) -> pd.DataFrame:
    prepared, target = load_from_files(request, study), study.definition.data.target
    assert prepared.originals
    while True:
        with contextlib.suppress(ModelRemoved):
            predictions = validation_predictions(study, blend := chosen_blend(study))
            break
    rows = prepared.dataset.validated
    columns = {"fold": prepared.dataset.folds[rows].astype(int), "prediction": predictions}
    if target.classes:
        columns["prediction"] = target.labels[decide(predictions, target, blend.threshold)]
        columns |= {f"probability_{label}": predictions[:, i] for i, label in enumerate(target.classes)}
    found, labels = (
        pd.DataFrame(columns, prepared.originals().training_places[rows]).sort_index(),
        index_of(request.data),
    )
    return found if labels is None else found.set_axis(labels[found.index])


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
