"""Choose the final model of all trials so far, and only then score it on the test rows."""

import contextlib
from collections.abc import Callable

from automl.data.dataset import Dataset, TestSet
from automl.final.blend import Fits
from automl.final.models import ModelRemoved, predictor_of
from automl.final.standing import best_blend, validation_predictions, validations_of
from automl.networks.runtime import keras
from automl.predictor.guidance.fit import guidance_of
from automl.scoring import curves
from automl.scoring.evaluation import evaluate
from automl.spec.guidance import Guidance
from automl.spec.result import Result
from automl.store.study import StoredStudy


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
    blend = best_blend(study, data, can_refit)
    predictor, validated = predictor_of(study, blend), validation_predictions(study, blend)
    predictions = predictor.predict_encoded(test.inputs)
    tested = test.answers, predictions, target
    return Result(
        complete_trials=complete,
        blend=blend,
        parameters=sum(model.count_params() for model in predictor.models),
        test=evaluate(definition.metric, *tested, blend.threshold, test.units, test.repeated, test.weights),
        curves=validations_of(study, blend.trials[:1])[blend.trials[0]].curves,
        layers=tuple(_layers(predictor.models[0])),
        by_threshold=curves.by_threshold(data.validation_answers, validated, target, data.validation_weights),
        residuals=curves.residuals(*tested, test.weights),
        lift=curves.lift(*tested, test.weights),
        reliability=curves.reliability(*tested, test.weights),
        guidance=or_empty(lambda: guidance_of(data, definition.data, validated)),
    )


def or_empty(fit: Callable[[], Guidance]) -> Guidance:
    """A final model must not be lost for its guidance. What is not stored is fitted when asked for, and fails then."""
    try:
        return fit()
    except Exception:
        return Guidance()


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
