"""A study's stored models, as a predictor."""

import contextlib
import dataclasses
from pathlib import Path

from optuna.trial import TrialState

from automl.data.encoders.files import unpack
from automl.data.inputs.kind import NewInput
from automl.data.seen import Seen
from automl.errors import InputError
from automl.networks import files
from automl.predictor.in_keras import KerasNetwork
from automl.predictor.judging.evaluation import OwnData
from automl.predictor.predictor import Predictor
from automl.scoring.scores import stored_metric
from automl.spec.guidance import Guidance
from automl.spec.own import OwnMetric
from automl.spec.result import Blend, Member, Result
from automl.store import artifacts
from automl.store.records import Record, own_trials
from automl.store.study import StoredStudy


class ModelRemoved(Exception):
    """A better trial has finished on another machine, and this model has made room for it."""


def chosen_blend(study: StoredStudy, trial: int | None = None) -> Blend:
    """One trial alone, else the final model, else the best trial of a run that has not ended."""
    if trial is None and (result := study.result()):
        return result.blend
    trials, kept = study.trials(), study.kept_models()
    if trial is None and not kept:
        raise InputError(f"No trial of {study.name!r} has completed. Run automl optimize, or wait for a worker.")
    number = kept[0].number if trial is None else trial
    if not 0 <= number < len(trials) or trials[number].state != TrialState.COMPLETE or not own_trials([trials[number]]):
        raise InputError(f"{study.name!r} has no complete trial {number}. Take a number from automl show.")
    return Blend(members=(Member(trial=number, weight=1.0),), threshold=Record.of(trials[number]).threshold)


def stored_predictor(study: StoredStudy) -> Predictor:
    """The model that the study delivers."""
    unpack(study.definition.data.encoding.encoders, study.encoders)
    while True:
        with contextlib.suppress(ModelRemoved):
            result = study.result()
            if result and result.refit:
                predictor = _refitted(study, result)
            else:
                predictor = predictor_of(study, result.blend if result else chosen_blend(study))
            guidance = result.guidance if result else Guidance()
            return dataclasses.replace(predictor, guidance=guidance, own_data=lambda: _own_data(study))


def scored_predictor(study: StoredStudy) -> Predictor:
    """The model that has not seen the test rows."""
    while True:
        with contextlib.suppress(ModelRemoved):
            return predictor_of(study, chosen_blend(study))


def predictor_of(study: StoredStudy, blend: Blend) -> Predictor:
    """Raises ModelRemoved."""
    data, metric = study.definition.data, metric_at_hand(study)
    models = tuple(files.from_bytes(kept_artifact(study, "model", member.trial)) for member in blend.members)
    provenance = data.provenance(is_refitted=False)
    return Predictor(
        data.encoding, data.target, metric, KerasNetwork(models, blend.weights), blend.threshold, provenance
    )


def metric_at_hand(study: StoredStudy) -> str:
    metric = study.definition.metric
    is_given = isinstance(metric, OwnMetric) and metric.function is not None
    return metric if is_given else stored_metric(metric, study.definition.data.target)


def kept_artifact(study: StoredStudy, kind: artifacts.Kind, number: int) -> bytes:
    content = study.artifact(kind, number)
    if content is None:
        raise ModelRemoved
    return content


def _refitted(study: StoredStudy, result: Result) -> Predictor:
    assert result.refit
    blend, refit, metric = result.blend, result.refit, metric_at_hand(study)
    models = tuple(files.from_bytes(kept_artifact(study, "refit", member.trial)) for member in blend.members)
    provenance = study.definition.data.provenance(is_refitted=True)
    return Predictor(
        refit.encoding, refit.target, metric, KerasNetwork(models, blend.weights), blend.threshold, provenance
    )


def _own_data(study: StoredStudy) -> OwnData:
    seen, path = study.artifact("seen"), study.last_run().data
    checksums = [form.checksum for form in study.definition.data.reading.forms[:1]]

    def is_its_file(given: object, inputs: NewInput) -> bool:
        if checksums and inputs.table.form:
            return inputs.table.form.checksum in checksums
        return bool(path) and isinstance(given, Path) and given.resolve() == Path(path or "").resolve()

    return OwnData(Seen.from_bytes(seen) if seen else None, is_its_file)
