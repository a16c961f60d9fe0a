"""Take a model out of a study: as it is stored, retrained from its parameters, or refitted on all rows."""

import dataclasses

import numpy as np

from automl.data.bags.rows import concatenated
from automl.data.dataset import Dataset
from automl.data.refit import prepare_newer
from automl.final.models import ModelRemoved, chosen_blend, predictor_of, stored_predictor
from automl.final.retrain import retrained
from automl.predictor.guidance.fit import profile_of, refitted
from automl.predictor.predictor import Predictor
from automl.spec.encoding import Encoding
from automl.spec.guidance import Guidance
from automl.spec.result import Blend
from automl.store.study import StoredStudy
from automl.study.asking.options import Options
from automl.study.asking.request import Request, for_stored
from automl.study.guiding import final_guidance, trial_guidance
from automl.study.loading import load_data, read_data


def final_predictor(request: Request, study: StoredStudy) -> Predictor:
    predictor = stored_predictor(study)
    if predictor.guidance.profile or request.settings.source:  # no download for guidance alone
        return predictor
    return dataclasses.replace(predictor, guidance=final_guidance(request, study))


def trial_predictor(request: Request, study: StoredStudy, blend: Blend) -> Predictor:
    """A model that the store has not kept is trained again, which needs the data."""
    try:
        return dataclasses.replace(predictor_of(study, blend), guidance=trial_guidance(request, study, blend))
    except ModelRemoved:
        request.check_has_build()
        encoding, data = study.definition.data.encoding, load_data(request).dataset
        predictor = retrained(study, blend, encoding, data, request.code)
        return dataclasses.replace(predictor, guidance=Guidance(profile=profile_of(data, encoding)))


def refitted_predictor(request: Request, study: StoredStudy, blend: Blend, newer: bool) -> Predictor:
    """Train every member again on all rows, up to the epoch that was best on validation."""
    request.check_has_build()
    encoding, data = _newer_rows(request, study) if newer else _all_rows(request, study)
    original = for_stored(study, "", Options()) if newer else request
    before = final_guidance(original, study) if blend == chosen_blend(study) else trial_guidance(original, study, blend)
    guidance = refitted(before, study.definition.data.target, data, encoding)
    return dataclasses.replace(retrained(study, blend, encoding, data, request.code), guidance=guidance)


def _newer_rows(request: Request, study: StoredStudy) -> tuple[Encoding, Dataset]:
    """They stand alone, and get an encoding of their own."""
    definition = study.definition.data
    request = dataclasses.replace(request, run=request.run.replace(test_data=None))
    today = definition.reading.replace(skips_hidden_sheets=True, inspects_quotes=True)
    rows = prepare_newer(read_data(request, today), request.settings, definition)
    return rows.encoding, rows.dataset


def _all_rows(request: Request, study: StoredStudy) -> tuple[Encoding, Dataset]:
    prepared, definition = load_data(request), study.definition.data
    if prepared.all_rows and len(prepared.all_rows.dataset.answers) > definition.rows:  # the test rows are among them
        return prepared.all_rows.encoding, prepared.all_rows.dataset
    inputs = concatenated([prepared.dataset.inputs, prepared.test.inputs])
    answers = np.concatenate([prepared.dataset.answers, prepared.test.answers])
    known = definition.target.knows(answers)
    parts = [part.weights for part in (prepared.dataset, prepared.test) if part.weights is not None]
    weights = np.concatenate(parts)[known] if parts else None
    data = Dataset.without_validation(inputs[known], answers[known], definition.shape, definition.target, weights)
    return definition.encoding, data
