"""Stock Optuna around `model.fit`, with its pruning callback."""

import keras
import mnist
import optuna
from optuna_integration import KerasPruningCallback


def objective(trial):
    keras.utils.clear_session()
    model = mnist.build(trial.suggest_int, trial.suggest_float, trial.suggest_categorical)
    history = model.fit(epochs=15, **mnist.fit_options(KerasPruningCallback(trial, "val_accuracy")))
    return max(history.history["val_accuracy"])


keras.utils.set_random_seed(mnist.SEED)
optuna.create_study(
    direction="maximize",
    sampler=optuna.samplers.TPESampler(n_startup_trials=3, seed=mnist.SEED),  # the defaults need longer than we run
    pruner=optuna.pruners.MedianPruner(n_startup_trials=1, n_warmup_steps=1),
).optimize(objective)
