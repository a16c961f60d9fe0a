"""Blend the trials so far. Workers do so after each, so that a model is kept for what it adds to the others."""

import contextlib
from collections.abc import Collection, Iterable

import numpy as np

from automl.data.dataset import Dataset
from automl.final.blend import Fits, Judge, choose_blend, mixes, weighted
from automl.final.models import ModelRemoved, kept_artifact
from automl.scoring.scores import ranking
from automl.scoring.tasks import predictions_of
from automl.spec.result import Blend
from automl.store import artifacts
from automl.store.records import seconds_trained
from automl.store.study import StoredStudy


def update_standing(study: StoredStudy, data: Dataset) -> None:
    while kept := study.kept_models():
        with contextlib.suppress(ModelRemoved):
            blend = _blend_of(study, data, kept, lambda trials: True)
            study.offer(blend, seconds_trained(study.trials()), [model.number for model in kept])
            return


def best_blend(study: StoredStudy, data: Dataset, can_refit: Fits) -> Blend:
    """Never worse on validation than one before it, if that one's members can be trained again. Raises ModelRemoved."""
    update_standing(study, data)
    standing, result = study.standing(), study.result()
    blends = [holder.blend for holder in (standing, result) if holder and can_refit(holder.blend.trials)]
    if not standing or not can_refit(standing.blend.trials):
        kept = study.kept_models()
        blends.append(
            _blend_of(study, data, [each for each in kept if can_refit([each.number])] or kept[:1], can_refit)
        )
    rank = ranking(study.definition.metric, data.target)
    return min(blends, key=lambda blend: rank(blend.validation))


def validations_of(study: StoredStudy, trials: Iterable[int]) -> dict[int, artifacts.Validation]:
    return {number: artifacts.Validation.from_bytes(kept_artifact(study, "validation", number)) for number in trials}


def validation_predictions(study: StoredStudy, blend: Blend) -> np.ndarray:
    """Raises ModelRemoved."""
    stored = validations_of(study, blend.trials)
    combined = np.asarray(sum(member.weight * stored[member.trial].outputs for member in blend.members))
    return predictions_of(combined, study.definition.data.target)


def _blend_of(study: StoredStudy, data: Dataset, kept: list[artifacts.Kept], can_refit: Fits) -> Blend:
    definition, sizes = study.definition, {model.number: model.parameters for model in kept}
    judge = Judge(data.validation_answers, data.target, definition.metric, data.validation_weights)

    def fits(trials: Collection[int]) -> bool:
        return sum(sizes[trial] for trial in trials) <= definition.max_parameters and can_refit(trials)

    if definition.settings.is_plain:
        best = kept[0].number
        return weighted({best: 1.0}, {best: validations_of(study, [best])[best].outputs}, judge)
    outputs = {number: validation.outputs for number, validation in validations_of(study, sizes).items()}
    blend, standing = choose_blend(outputs, judge, fits, sizes), study.standing()
    if standing is None or not set(standing.blend.trials) <= set(outputs):
        return blend
    # A metric such as accuracy moves with a few rows, so a lucky blend would keep out every better one after it.
    rank = ranking(definition.metric, data.target)
    (score, finer), (standing_score, standing_finer) = rank(blend.validation), rank(standing.blend.validation)
    if score > standing_score and finer < standing_finer:
        for weights in filter(fits, mixes(blend, standing.blend)):
            mix = weighted({trial: weights[trial] for trial in outputs if trial in weights}, outputs, judge)
            if rank(mix.validation) < (standing_score, standing_finer):
                return mix
    return blend
