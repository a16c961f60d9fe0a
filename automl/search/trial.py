"""One trial: build, train with callbacks, record."""

import re
from collections.abc import Callable
from pathlib import Path

import optuna
from optuna.trial import TrialState

from automl.data.dataset import Dataset
from automl.errors import InputError
from automl.networks import files
from automl.networks.build import build
from automl.networks.runtime import keras
from automl.scoring.metrics import as_loss
from automl.search.job import Job
from automl.search.mirror import derived_seed
from automl.search.pruning import stored_pruning
from automl.search.user_code import UserCode
from automl.spec.definition import Definition
from automl.spec.recipe import Params
from automl.store import artifacts
from automl.store.records import Effort, Record
from automl.store.work.leases import Lease, Model
from automl.training.checkpoint import Checkpoint, restore
from automl.training.loop import Diverged, EarlyStopping, Progress, Training
from automl.training.precision import has_fast_bfloat16

_OVERRUN = 0.03  # of the command's time, which a trial may take past the deadline in order to finish


def run_trial(job: Job, lease: Lease, params: Params, told_to_stop: Callable[[], bool]) -> Progress:
    """Train the leased trial to its end. Raises Interrupted, with a checkpoint saved, when it must stop."""
    definition = lease.study.definition
    training = start_training(definition, job.data, params, lease.trial.number, job.code)
    if saved := lease.checkpoint():
        restore(training, saved)
    callbacks = [
        EarlyStopping(training, definition.settings.patience),
        *_tensorboard(job, lease, training),
        stored_pruning(lease, training.recipe.epochs, job.own.pruner),
        Checkpoint(
            training, lease.save_checkpoint, job.timing.checkpoint, lambda: told_to_stop() or _late(job, training)
        ),
    ]
    try:
        training.run(callbacks)
    except optuna.TrialPruned:
        latest = training.progress.curves[f"val_{training.metric}"][-1]
        lease.finish(TrialState.PRUNED, latest, Record(effort=_effort(training)))
    except Diverged:  # pruned, not failed, so that the sampler learns to keep away
        lease.finish(TrialState.PRUNED, None, Record(effort=_effort(training), diverged=True))
    else:
        _record(lease, training)
    return training.progress


def start_training(
    definition: Definition, data: Dataset, params: Params, number: int, code: UserCode | None
) -> Training:
    """Trial `number` at its first step. The same arguments give the same start on any machine."""
    recipe, seed = definition.recipe(params), derived_seed(definition.settings.seed, number)
    if definition.custom_build and code:
        keras.utils.set_random_seed(seed)
        model = code.model(optuna.trial.FixedTrial(params, number), data.shape)
    else:
        model = build(recipe, data, seed)
    is_tuned = not definition.settings.is_plain and not definition.custom_build
    half = is_tuned and definition.data.traits.allows_half_precision and has_fast_bfloat16()
    return Training(model, data, recipe, definition.metric, seed, half)


def _record(lease: Lease, training: Training) -> None:
    """Score the restored weights, so that the value is that of the stored model."""
    outputs = training.validation_outputs()
    scores, threshold = training.scores(outputs)
    if training.metric not in scores:
        raise InputError(f"The metric {str(training.metric)!r} is not a finite number for this trial.")
    value, size = scores[training.metric], training.model.count_params()
    validation = artifacts.Validation(outputs, training.progress.curves)
    model = Model(as_loss(training.metric, value), size, files.to_bytes(training.model), validation.to_bytes())
    record = Record(parameters=size, effort=_effort(training), scores=scores, threshold=threshold)
    lease.finish(TrialState.COMPLETE, value, record, model)


def _effort(training: Training) -> Effort:
    progress = training.progress
    return Effort(round(progress.seconds, 3), progress.epochs, progress.best_epoch)


def _late(job: Job, training: Training) -> bool:
    left, progress = job.seconds_left(), training.progress
    if left > 0:
        return False
    needed = progress.seconds * (training.recipe.epochs * training.steps_per_epoch / progress.step - 1)
    return needed - left > _OVERRUN * (job.seconds or 0)


def _tensorboard(job: Job, lease: Lease, training: Training) -> list[keras.callbacks.Callback]:
    if not job.tensorboard:
        return []
    from automl.training.tensorboard import Curves

    study = re.sub(r"[^\w-]+", "_", job.name)
    return [Curves(Path(job.tensorboard, study, f"{lease.trial.number}-{Record.of(lease.trial).architecture}"))]
