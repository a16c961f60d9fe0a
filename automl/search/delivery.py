"""Take a model out of a study: as it is stored, retrained from its parameters, or refitted on all rows."""

import dataclasses

import numpy as np
from optuna.trial import FrozenTrial, TrialState

from automl.data.dataset import Dataset
from automl.data.refit import prepare_all_rows
from automl.data.split import TRAIN_ONLY
from automl.errors import AutoMLError, InputError
from automl.networks.runtime import keras
from automl.predictor.predictor import Predictor
from automl.search import defining
from automl.search.finish import ModelRemoved, predictor_of
from automl.search.request import Request
from automl.search.trial import start_training
from automl.spec.result import Blend, Member
from automl.store.study import StoredStudy
from automl.training.loop import Diverged, EarlyStopping


def chosen_blend(study: StoredStudy, trial: int | None = None) -> Blend:
    """One trial alone, else the final model, else the best trial of a run that has not ended."""
    if trial is None and (result := study.result()):
        return result.blend
    trials, kept = study.trials(), study.kept_models()
    if trial is None and not kept:
        raise InputError(f"No trial of {study.name!r} has completed. Run automl optimize first.")
    number = kept[0].number if trial is None else trial
    if not 0 <= number < len(trials) or trials[number].state != TrialState.COMPLETE:
        raise InputError(f"{study.name!r} has no complete trial {number}. Take a number from automl show.")
    return Blend(members=(Member(trial=number, weight=1.0),), threshold=trials[number].user_attrs.get("threshold"))


def stored_predictor(study: StoredStudy) -> Predictor:
    while True:
        try:
            return predictor_of(study, chosen_blend(study))
        except ModelRemoved:
            continue


def trial_predictor(request: Request, study: StoredStudy, blend: Blend) -> Predictor:
    """The blend's models. One that the store has not kept is trained again, which needs the data."""
    try:
        return predictor_of(study, blend)
    except ModelRemoved:
        defining.check_has_build(request, study)
        return _retrained(request, study, blend, defining.load_data(request).dataset)


def refitted_predictor(request: Request, study: StoredStudy, blend: Blend, newer: bool) -> Predictor:
    """Train every member again on all rows, up to the epoch that was best on validation."""
    defining.check_has_build(request, study)
    definition = study.definition.data
    if newer:  # these rows stand alone, and get an encoding of their own
        request = dataclasses.replace(request, run=request.run.model_copy(update={"test_data": None}))
        definition, inputs, answers = prepare_all_rows(defining.read_data(request), request.settings, definition)
    else:
        prepared = defining.load_data(request)
        inputs = np.concatenate([prepared.dataset.inputs, prepared.test.inputs])
        answers = np.concatenate([prepared.dataset.answers, prepared.test.answers])
    known = answers < definition.target.outputs if definition.target.classes else slice(None)
    data = Dataset(
        inputs[known], answers[known], np.full(len(answers), TRAIN_ONLY)[known], definition.shape, definition.target
    )
    return dataclasses.replace(_retrained(request, study, blend, data), encoding=definition.encoding)


def _retrained(request: Request, study: StoredStudy, blend: Blend, data: Dataset) -> Predictor:
    definition, trials = study.definition, study.trials()

    def model(trial: FrozenTrial) -> keras.Model:
        training = start_training(definition, data, trial.params, trial.number, request.code)
        try:
            if len(data.validation_answers):
                training.run([EarlyStopping(training, definition.settings.patience)])
            else:
                training.run(last_epoch=trial.user_attrs["best_epoch"])
        except Diverged:
            raise AutoMLError(f"Trial {trial.number} diverged on these rows. Export it without --refit.") from None
        return training.model

    models = tuple(model(trials[member.trial]) for member in blend.members)
    weights = tuple(member.weight for member in blend.members)
    return Predictor(definition.data.encoding, data.target, definition.metric, models, weights, blend.threshold)
