"""A study's objective as a plain function, for a stock `optuna.Study.optimize`."""

from collections.abc import Callable

import optuna

from automl.networks.runtime import keras
from automl.scoring.metrics import metric_named
from automl.search import space
from automl.search.pruning import Pruning
from automl.search.trial import start_training
from automl.study.asking.request import Request
from automl.study.defining import define
from automl.study.loading import load_data
from automl.training.loop import Diverged, EarlyStopping


def make_objective(request: Request) -> Callable[[optuna.Trial], float]:
    prepared = load_data(request)
    definition = define(request, prepared)
    direction = metric_named(definition.metric).direction

    def objective(trial: optuna.Trial) -> float:
        if trial.study.direction.name.lower() != direction:
            raise ValueError(f"This objective returns {definition.metric}: use direction={direction!r}.")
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
        scores, _ = training.scores(training.validation_outputs())
        return scores[definition.metric]

    return objective
