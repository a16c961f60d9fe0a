"""Choose the final model of all trials so far, and only then score it on the test rows."""

import contextlib

import numpy as np

from automl.data.dataset import Dataset, TestSet
from automl.final.blend import Fits
from automl.final.models import ModelRemoved, predictor_of
from automl.final.standing import best_blend, validations_of
from automl.networks.runtime import keras
from automl.scoring.evaluation import evaluate
from automl.scoring.scores import score
from automl.scoring.tasks import predictions_of
from automl.spec.encoding import Target
from automl.spec.result import Result
from automl.store.study import StoredStudy

_RESIDUAL_BANDS = 20


def finish(study: StoredStudy, data: Dataset, test: TestSet) -> None:
    while result := next_result(study, data, test):
        if study.save_result(result):
            return


def next_result(
    study: StoredStudy, data: Dataset, test: TestSet, can_refit: Fits | None = None, refits: bool = False
) -> Result | None:
    """None when the stored one stands. `can_refit` tells which members can be trained again."""
    while study.kept_models() and not study.has_latest_result(refits):
        with contextlib.suppress(ModelRemoved):
            return _result(study, data, test, study.count_complete(), can_refit or (lambda trials: True))
    return None


def _result(study: StoredStudy, data: Dataset, test: TestSet, complete: int, can_refit: Fits) -> Result:
    definition, target = study.definition, data.target
    blend, answers = best_blend(study, data, can_refit), data.validation_answers
    stored = validations_of(study, blend.trials)
    predictor = predictor_of(study, blend)
    predictions = predictor.predict_encoded(test.inputs)
    combined = np.asarray(sum(member.weight * stored[member.trial].outputs for member in blend.members))
    return Result(
        complete_trials=complete,
        blend=blend,
        parameters=sum(model.count_params() for model in predictor.models),
        test=evaluate(definition.metric, test.answers, predictions, target, blend.threshold, test.units, test.repeated),
        curves=stored[blend.members[0].trial].curves,
        layers=tuple(_layers(predictor.models[0])),
        by_threshold=_by_threshold(answers, predictions_of(combined, target), target),
        residuals={} if target.classes else _residuals(test.answers, predictions),
    )


def _layers(model: keras.Model) -> list[tuple[str, str, int]]:
    rows = []
    for layer in model.layers:
        if isinstance(layer, keras.layers.InputLayer):
            continue
        if isinstance(layer, keras.Model):
            rows += [(type(inner).__name__, "", inner.count_params()) for inner in layer.layers if inner.built]
            continue
        activation = getattr(getattr(layer, "activation", None), "__name__", "linear")
        size = " \u00d7 ".join(str(side) for side in layer.output.shape if side)
        rows.append(
            (type(layer).__name__ + ("" if activation == "linear" else f" ({activation})"), size, layer.count_params())
        )
    return rows


def _by_threshold(answers: np.ndarray, probabilities: np.ndarray, target: Target) -> dict[str, list[float]]:
    if target.positive is None:
        return {}
    highest = probabilities[:, target.positive].max()
    thresholds = [step / 50 for step in range(1, 50) if step / 50 <= highest]
    return {"threshold": thresholds} | {
        name: [score(name, answers, probabilities, target, threshold) for threshold in thresholds]
        for name in ("precision", "recall", "f1")
    }


def _residuals(answers: np.ndarray, predictions: np.ndarray) -> dict[str, list[float]]:
    bands = np.array_split(np.argsort(predictions), np.clip(len(answers) // 15, 1, _RESIDUAL_BANDS))
    errors = np.array([np.quantile(answers[band] - predictions[band], [0.1, 0.5, 0.9]) for band in bands])
    centres = [float(predictions[band].mean()) for band in bands]
    return {"predicted": centres} | dict(zip(("low", "median", "high"), errors.T.tolist(), strict=True))
