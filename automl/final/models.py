"""A study's stored models, as a predictor."""

from optuna.trial import TrialState

from automl.errors import InputError
from automl.networks import files
from automl.predictor.predictor import Predictor
from automl.spec.result import Blend, Member
from automl.store import artifacts
from automl.store.records import Record
from automl.store.study import StoredStudy


class ModelRemoved(Exception):
    """A better trial has finished on another machine, and this model has made room for it."""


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
    return Blend(members=(Member(trial=number, weight=1.0),), threshold=Record.of(trials[number]).threshold)


def stored_predictor(study: StoredStudy) -> Predictor:
    while True:
        try:
            return predictor_of(study, chosen_blend(study))
        except ModelRemoved:
            continue


def predictor_of(study: StoredStudy, blend: Blend) -> Predictor:
    """Raises ModelRemoved."""
    data, metric = study.definition.data, study.definition.metric
    models = tuple(files.from_bytes(kept_artifact(study, "model", member.trial)) for member in blend.members)
    return Predictor(data.encoding, data.target, metric, models, blend.weights, blend.threshold)


def kept_artifact(study: StoredStudy, kind: artifacts.Kind, number: int) -> bytes:
    content = study.artifact(kind, number)
    if content is None:
        raise ModelRemoved
    return content
