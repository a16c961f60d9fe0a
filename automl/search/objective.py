"""A study's objective as a plain function, for a stock `optuna.Study.optimize`."""

from collections.abc import Callable

import optuna

from automl.networks.runtime import keras
from automl.search import defining, space
from automl.search.pruning import Pruning
from automl.search.request import Request
from automl.search.trial import start_training
from automl.training.loop import Diverged, EarlyStopping


def make_objective(request: Request) -> Callable[[optuna.Trial], float]:
    prepared = defining.load_data(request)
    definition = defining.define(request, prepared)

    def objective(trial: optuna.Trial) -> float:
        if trial.study.direction.name.lower() != definition.direction:
            raise ValueError(f"This objective returns {definition.metric}: use direction={definition.direction!r}.")
        keras.utils.clear_session()
        if request.code and definition.custom_build:
            request.code.model(trial, definition.data.shape)
        recipe = space.suggest(trial, definition)
        training = start_training(definition, prepared.dataset, trial.params, trial.number, request.code)
        stopping = EarlyStopping(training, definition.settings.patience)
        try:
            training.run([stopping, Pruning(trial, definition.metric, recipe.epochs)])
        except Diverged:
            raise optuna.TrialPruned("It diverged.") from None
        return training.scores(training.validation_outputs())[definition.metric]

    return objective
