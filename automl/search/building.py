"""A trial's network, from our builders or from the user's `build`."""

import optuna

from automl.data.dataset import Dataset
from automl.networks import custom
from automl.networks.build import build
from automl.networks.runtime import keras
from automl.search.mirror import derived_seed
from automl.search.user_code import UserCode
from automl.spec.definition import Definition
from automl.spec.recipe import Params, Shape
from automl.training.compiled import has_fast_bfloat16
from automl.training.loop import Training


def custom_model(code: UserCode, trial: optuna.trial.BaseTrial, shape: Shape) -> keras.Model:
    with code.blamed():
        return custom.wrap(lambda inputs, outputs: code.get("build")(trial, inputs, outputs), shape)


def start_training(
    definition: Definition, data: Dataset, params: Params, number: int, code: UserCode | None
) -> Training:
    """Trial `number` at its first step. The same arguments give the same start on any machine."""
    recipe, seed = definition.recipe(params), derived_seed(definition.settings.seed, number)
    if definition.custom_build and code:
        keras.utils.set_random_seed(seed)
        model = custom_model(code, optuna.trial.FixedTrial(params, number), data.shape)
    else:
        model = build(recipe, data, seed)
    tuned = definition.settings.training == "tuned" and not definition.custom_build
    return Training(model, data, recipe, definition.metric, seed, tuned and data.shape.is_image and has_fast_bfloat16())
