"""Take a model out of a study: as it is stored, retrained from its parameters, or refitted on all rows."""

import dataclasses

import numpy as np

from automl.data.bags.rows import concatenated
from automl.data.dataset import Dataset
from automl.data.refit import prepare_newer
from automl.final.models import ModelRemoved, predictor_of
from automl.final.retrain import retrained
from automl.predictor.predictor import Predictor
from automl.spec.result import Blend
from automl.store.study import StoredStudy
from automl.study.asking.request import Request
from automl.study.loading import load_data, read_data


def trial_predictor(request: Request, study: StoredStudy, blend: Blend) -> Predictor:
    """The blend's models. One that the store has not kept is trained again, which needs the data."""
    try:
        return predictor_of(study, blend)
    except ModelRemoved:
        request.check_has_build()
        return retrained(study, blend, study.definition.data.encoding, load_data(request).dataset, request.code)


def refitted_predictor(request: Request, study: StoredStudy, blend: Blend, newer: bool) -> Predictor:
    """Train every member again on all rows, up to the epoch that was best on validation."""
    request.check_has_build()
    definition = study.definition.data
    if newer:  # these rows stand alone, and get an encoding of their own
        request = dataclasses.replace(request, run=request.run.replace(test_data=None))
        today = study.definition.data.reading.replace(skips_hidden_sheets=True, inspects_quotes=True)
        rows = prepare_newer(read_data(request, today), request.settings, definition)
        return retrained(study, blend, rows.encoding, rows.dataset, request.code)
    prepared = load_data(request)
    if prepared.all_rows and len(prepared.all_rows.dataset.answers) > definition.rows:  # the test rows are among them
        return retrained(study, blend, prepared.all_rows.encoding, prepared.all_rows.dataset, request.code)
    inputs = concatenated([prepared.dataset.inputs, prepared.test.inputs])
    answers = np.concatenate([prepared.dataset.answers, prepared.test.answers])
    known = definition.target.knows(answers)
    data = Dataset.without_validation(inputs[known], answers[known], definition.shape, definition.target)
    return retrained(study, blend, definition.encoding, data, request.code)
