"""Blend the trials so far. Workers do so as trials end, so that a model is kept for what it adds to the others."""

from collections.abc import Collection, Mapping

import numpy as np

from automl.data.dataset import Dataset
from automl.final.blend import Fits, Judge, choose_blend, mixes, weighted
from automl.final.models import ModelRemoved
from automl.scoring.scores import ranking
from automl.scoring.tasks import predictions_of
from automl.spec.result import Blend
from automl.store.artifacts import Kept, Validation
from automl.store.records import seconds_trained
from automl.store.study import StoredStudy


def update_standing(study: StoredStudy, data: Dataset) -> None:
    numbers = [model.number for model in study.kept_models()]
    if kept := study.validations(numbers[:1] if study.definition.settings.is_plain else numbers):
        blend = _blend_of(study, data, kept, lambda trials: True)
        study.offer(blend, seconds_trained(study.trials()), numbers)


def best_blend(study: StoredStudy, data: Dataset, can_refit: Fits) -> Blend:
    """Never worse on validation than one before it, if that one's members can be trained again."""
    update_standing(study, data)
    standing, result = study.standing(), study.result()
    blends = [holder.blend for holder in (standing, result) if holder and can_refit(holder.blend.trials)]
    if not standing or not can_refit(standing.blend.trials):
        kept = study.validations()
        usable = [model for model in kept if can_refit([model.number])] or list(kept)[:1]
        blends.append(_blend_of(study, data, {model: kept[model] for model in usable}, can_refit))
    rank = ranking(study.definition.metric, data.target)
    return min(blends, key=lambda blend: rank(blend.validation))


def validations_of(study: StoredStudy, trials: Collection[int]) -> dict[int, Validation]:
    """Raises ModelRemoved."""
    found = {model.number: validation for model, validation in study.validations(trials).items()}
    if len(found) < len(trials):
        raise ModelRemoved
    return found


def validation_predictions(study: StoredStudy, blend: Blend) -> np.ndarray:
    """Raises ModelRemoved."""
    stored = validations_of(study, blend.trials)
    combined = np.asarray(sum(member.weight * stored[member.trial].outputs for member in blend.members))
    return predictions_of(combined, study.definition.data.target)


def _blend_of(study: StoredStudy, data: Dataset, kept: Mapping[Kept, Validation], can_refit: Fits) -> Blend:
    definition, sizes = study.definition, {model.number: model.parameters for model in kept}
    judge = Judge(data.validation_answers, data.target, definition.metric, data.validation_weights)

    def fits(trials: Collection[int]) -> bool:
        return sum(sizes[trial] for trial in trials) <= definition.max_parameters and can_refit(trials)

    outputs = {model.number: validation.outputs for model, validation in kept.items()}
    if definition.settings.is_plain:
        return weighted({next(iter(outputs)): 1.0}, outputs, judge)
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
