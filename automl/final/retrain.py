"""Train a blend's members again from their parameters."""

from optuna.trial import FrozenTrial

from automl.data.dataset import Dataset
from automl.errors import AutoMLError
from automl.networks.runtime import keras
from automl.predictor.predictor import Predictor
from automl.search.trial import start_training
from automl.search.user_code import UserCode
from automl.spec.definition import Definition
from automl.spec.encoding import Encoding
from automl.spec.result import Blend
from automl.store.records import Record
from automl.store.study import StoredStudy
from automl.training.loop import Diverged, EarlyStopping


def retrained(study: StoredStudy, blend: Blend, encoding: Encoding, data: Dataset, code: UserCode | None) -> Predictor:
    """Without validation rows, each member trains up to the epoch that was its best."""
    definition, trials = study.definition, study.trials()
    models = tuple(_model(definition, trials[member.trial], data, code) for member in blend.members)
    return Predictor(encoding, data.target, definition.metric, models, blend.weights, blend.threshold)


def _model(definition: Definition, trial: FrozenTrial, data: Dataset, code: UserCode | None) -> keras.Model:
    training, effort = start_training(definition, data, trial.params, trial.number, code), Record.of(trial).effort
    try:
        if len(data.validation_answers):
            training.run([EarlyStopping(training, definition.settings.patience)])
        else:
            training.run(last_epoch=effort.best_epoch if effort else None)
    except Diverged:
        raise AutoMLError(f"Trial {trial.number} diverged on these rows. Export it without --refit.") from None
    return training.model
