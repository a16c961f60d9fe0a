"""The final model's validation predictions, by input row."""

import contextlib

import numpy as np
import pandas as pd

from automl.data.read.raw import index_of
from automl.final.models import ModelRemoved, chosen_blend
from automl.final.standing import validation_predictions
from automl.scoring.decisions import decide
from automl.spec.result import Blend
from automl.store.study import StoredStudy
from automl.study.asking.request import Request
from automl.study.loading import load_from_files


def out_of_fold(request: Request, study: StoredStudy) -> pd.DataFrame:
    prepared, target = load_from_files(request, study), study.definition.data.target
    assert prepared.originals
    blend, predictions = _latest(study)
    rows = prepared.dataset.validated
    columns = {"fold": prepared.dataset.folds[rows].astype(int), "prediction": predictions}
    if target.classes:
        columns["prediction"] = target.labels[decide(predictions, target, blend.threshold)]
        columns |= {f"probability_{label}": predictions[:, i] for i, label in enumerate(target.classes)}
    found = pd.DataFrame(columns, prepared.originals().training_places[rows]).sort_index()
    labels = index_of(request.data)
    return found if labels is None else found.set_axis(labels[found.index])


def _latest(study: StoredStudy) -> tuple[Blend, np.ndarray]:
    while True:
        with contextlib.suppress(ModelRemoved):
            blend = chosen_blend(study)
            return blend, validation_predictions(study, blend)
