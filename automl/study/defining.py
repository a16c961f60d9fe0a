"""Define a new study: resolve its defaults, and refuse what could not be trained."""

import math

import numpy as np
import optuna

from automl.data.dataset import Dataset, Prepared
from automl.errors import InputError, some
from automl.networks import cost
from automl.scoring.metrics import metrics_of, own
from automl.scoring.scores import score
from automl.scoring.tasks import TASKS, predictions_of
from automl.search import defaults, space
from automl.search.mirror import sampling_trial
from automl.spec.definition import Definition
from automl.spec.own import OwnMetric
from automl.spec.recipe import Params
from automl.store.artifacts import Validation
from automl.store.study import StoredStudy
from automl.study.asking.request import Request
from automl.study.learning import learned_params


def define(request: Request, prepared: Prepared) -> Definition:
    settings, data = request.settings, prepared.definition
    metric, model = _metric(request, prepared), settings.model or data.traits.models[0]
    if not data.has_images and (model != "dense" or settings.image_size):
        raise InputError(
            f"--model {'conv' if model == 'dense' else model} and --image-size are for images, and this is a table. "
            "Leave them out."
        )
    if model not in data.traits.models:  # pretrained, where the images are one column or the encoder is missing
        model = data.traits.models[0]
    definition = Definition(
        settings=settings,
        data=data,
        metric=metric,
        model=model,
        space=space.resolve_space(settings, data, model, request.has_build),
        recipes=tuple(defaults.recipes(data, model)),
        custom_build=request.has_build,
        own_metric_maximizes=metric.maximize if isinstance(metric, OwnMetric) else None,
    ).given(request.options.own)
    if settings.learn_from:
        definition = definition.replace(learned=learned_params(settings.learn_from, request.address, definition))
    if request.has_build:
        _try_custom_build(request, definition)
    else:
        _check_size(definition)
    return definition


def _metric(request: Request, prepared: Prepared) -> str:
    if request.options.own.metric:
        return _own_metric(request, prepared.dataset)
    target, answers = prepared.definition.target, np.unique(prepared.dataset.validation_answers)
    task = TASKS[target.task]
    metric = request.settings.metric or (prepared.definition.traits.class_metric if target.classes else task.error)
    if metric not in metrics_of(target.task):
        fitting = some(metrics_of(target.task), 10)
        raise InputError(f"{metric} does not score a {target.task}. Choose from {fitting}, or set --task.")
    if np.isnan(score(metric, answers, task.guess(target, len(answers)), target)):
        raise InputError(
            f"All validation rows have the same answer, which leaves {metric} undefined. Choose another metric."
        )
    return metric


def _own_metric(request: Request, data: Dataset) -> OwnMetric:
    """Its direction is that from a wrong prediction to a perfect one."""
    name, function, target = request.settings.metric or "", request.options.own.metric, data.target
    answers = data.validation_answers
    perfect = 0.998 * np.eye(target.outputs)[answers] + 0.002 / target.outputs if target.classes else answers
    wrong = np.roll(perfect, 1, axis=1) if target.classes else np.random.default_rng(0).permutation(answers)
    metric = own.metric_of(OwnMetric.of(name, False, function), is_strict=True)
    best, worse = (
        metric.total(answers, metric.per_row(answers, each, target, None), data.validation_weights, target)
        for each in (perfect, wrong)
    )
    if not (best > worse or best < worse):
        raise InputError(f"The metric {name!r} gives {best} for perfect predictions, and {worse} for wrong ones.")
    return OwnMetric.of(name, best > worse, function)


def check_same_metric(study: StoredStudy, data: Dataset) -> None:
    """A function can change and keep its name. It must still give a stored trial its value."""
    metric, kept = study.definition.metric, study.kept_models()[:1]
    if not isinstance(metric, OwnMetric) or not kept or not (content := study.artifact("validation", kept[0].number)):
        return
    predictions = predictions_of(Validation.from_bytes(content).outputs, data.target)
    value = score(metric, data.validation_answers, predictions, data.target, None, data.validation_weights)
    if not math.isclose(value, stored := study.trials()[kept[0].number].values[0], rel_tol=1e-6, abs_tol=1e-12):
        raise InputError(
            f"The metric has changed: it gives trial {kept[0].number} {value:.6g}, which had {stored:.6g}. Give the "
            "function that the study began with, or start a new study with another name."
        )


def _check_size(definition: Definition) -> None:
    least: Params = {
        "depth": 0,
        "ngrams": False,
        "pretrained": False,
        "ngram_size": 1,
        "width": 1,
        "activation": "relu",
        "blocks": 6,
        "filters": 1,
        "kernel_size": 1,
        "bins": 2,
    }
    if definition.settings.sampler == "grid":
        points = space.grid_cells(definition)
    else:
        shapes = [{"blocks": blocks, "padding": padding} for blocks in range(1, 7) for padding in ("same", "valid")]
        points = [space.fitted(definition, least | shape) for shape in shapes]
    smallest = min(cost.cost(definition.recipe(params), definition.data.shape).parameters for params in points)
    if smallest > definition.max_parameters:
        raise InputError(
            f"The smallest network of this space has {smallest:,} parameters, over all its folds. Raise "
            "--max-parameters, or allow narrower layers in a study file."
        )


def _try_custom_build(request: Request, definition: Definition) -> None:
    """Show a mistake in the user's `build` before anything is stored."""
    assert request.code
    errors = []
    for attempt in range(3):
        try:
            request.code.model(sampling_trial(definition, [], attempt, {}), definition.data.shape)
            return
        except optuna.TrialPruned:
            return
        except InputError as error:
            errors.append(error)
    raise errors[0]
