"""One trial: build, train with callbacks, record."""

import io
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.trial import TrialState

from automl.networks import files
from automl.networks.runtime import keras
from automl.search import mirror
from automl.search.building import start_training
from automl.search.job import Job
from automl.search.pruning import Pruning
from automl.spec.choices import as_loss
from automl.spec.recipe import Params
from automl.store import artifacts
from automl.store.leases import ORIGIN, Lease, Model
from automl.training.checkpoint import Checkpoint, restore
from automl.training.loop import Diverged, EarlyStopping, Progress, Training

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
        _pruning(lease, training),
        Checkpoint(
            training,
            lease.save_checkpoint,
            job.timing.checkpoint,
            lambda: told_to_stop() or _late(job, training),
        ),
    ]
    try:
        training.run(callbacks)
    except optuna.TrialPruned:
        lease.finish(TrialState.PRUNED, training.progress.curves[f"val_{training.metric}"][-1], _effort(training))
    except Diverged:  # pruned, not failed, so that the sampler learns to keep away
        lease.finish(TrialState.PRUNED, None, _effort(training) | {"diverged": True})
    else:
        _record(lease, training)
    return training.progress


def read_validation(content: bytes) -> tuple[np.ndarray, dict[str, list[float]]]:
    """A stored trial's validation outputs and its curves."""
    arrays = np.load(io.BytesIO(content), allow_pickle=False)
    return arrays["outputs"], json.loads(arrays["curves"].tobytes())


def _record(lease: Lease, training: Training) -> None:
    """Score the restored weights, so that the value is that of the stored model."""
    outputs = training.validation_outputs()
    scores, size = training.scores(outputs), training.model.count_params()
    value, model = scores[training.metric], None
    own = artifacts.Kept(lease.trial.number, as_loss(training.metric, value), size, 4 * size)
    if own.number in artifacts.worth_keeping([own, *lease.study.kept_models()]):
        curves = np.frombuffer(json.dumps(training.progress.curves).encode(), np.uint8)
        np.savez(validation := io.BytesIO(), outputs=outputs, curves=curves)
        model = Model(own.loss, size, files.to_bytes(training.model), validation.getvalue())
    lease.finish(TrialState.COMPLETE, value, scores | _effort(training) | {"parameters": size}, model)


def _effort(training: Training) -> dict[str, Any]:
    progress = training.progress
    trained = len(progress.curves.get("loss", ()))
    return {
        "seconds": round(progress.seconds, 3),
        "epochs_trained": trained,
        "best_epoch": progress.best_epoch,
    }


def _pruning(lease: Lease, training: Training) -> Pruning:
    trial = mirror.pruning_trial(lease.study.definition, lease.trial, lease.study.trials)

    def record(step: int, value: float) -> None:
        marks = trial.storage.get_trial(trial._trial_id).system_attrs  # the rungs of successive halving
        lease.report(step, value, {key: mark for key, mark in marks.items() if key not in lease.trial.system_attrs})

    # What was asked for by name, or is known to be good, runs to its end and sets the bar for the rest.
    protected = lease.trial.system_attrs.get(ORIGIN, "").startswith(("queued", "recipe", "longer"))
    return Pruning(trial, training.metric, training.recipe.epochs, protected, record)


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
    return [Curves(Path(job.tensorboard, study, f"{lease.trial.number}-{training.recipe.architecture()}"))]
