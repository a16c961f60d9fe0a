"""Train a blend's members again from their parameters."""

import contextlib
import hashlib
import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from optuna.trial import FrozenTrial

from automl.data.dataset import Dataset
from automl.errors import AutoMLError
from automl.final.models import metric_at_hand
from automl.networks import files
from automl.networks.cost import cost
from automl.networks.runtime import keras
from automl.predictor.in_keras import KerasNetwork
from automl.predictor.predictor import Predictor
from automl.search.defaults import losses
from automl.search.trial import start_training
from automl.search.user_code import UserCode
from automl.spec.definition import Definition
from automl.spec.encoding import Encoding
from automl.spec.recipe import Shape
from automl.spec.result import Blend, Refit
from automl.store.records import Record
from automl.store.study import StoredStudy
from automl.training.loop import Diverged, EarlyStopping

_START_SECONDS = 1.0  # to fork, build and save
_MARGIN = 0.85  # of the time, because timings vary


@dataclass(frozen=True)
class RefitBudget:
    """Which members can learn from all rows in the time that is left, and still keep to `--max-parameters`."""

    study: StoredStudy
    shape: Shape
    growth: float  # all rows, over those that a trial learned from
    seconds: float
    workers: int
    ready: Collection[int]

    def fits(self, trials: Collection[int]) -> bool:
        definition = self.study.definition
        if not definition.custom_build and sum(map(self._size, trials)) > definition.max_parameters:
            return False
        ends = [0.0] * self.workers
        for number in sorted(set(trials) - set(self.ready)):
            ends[ends.index(min(ends))] += self._costs[number]
        return max(ends) <= _MARGIN * self.seconds

    def _size(self, number: int) -> int:
        return cost(self.study.definition.recipe(self._trials[number].params), self.shape).parameters

    @cached_property
    def _trials(self) -> list[FrozenTrial]:
        return self.study.trials()

    @cached_property
    def _costs(self) -> dict[int, float]:
        costs: dict[int, float] = defaultdict(lambda: math.inf)
        for trial in self._trials:
            if effort := Record.of(trial).effort:
                share = effort.best_epoch / max(1, effort.epochs_trained)
                costs[trial.number] = _START_SECONDS + effort.seconds * share * self.growth
        return costs


def retrained(study: StoredStudy, blend: Blend, encoding: Encoding, data: Dataset, code: UserCode | None) -> Predictor:
    """Without validation rows, each member trains up to the epoch that was its best."""
    definition, trials = study.definition, study.trials()
    models = tuple(_model(definition, trials[member.trial], data, code) for member in blend.members)
    provenance = definition.data.provenance(is_refitted=not len(data.validation_answers))
    network = KerasNetwork(models, blend.weights)
    return Predictor(encoding, data.target, metric_at_hand(study), network, blend.threshold, provenance)


def refitted_member(study: StoredStudy, number: int, refit: Refit, data: Dataset, code: UserCode | None) -> bytes:
    """It is stored as a draft at once, so that a kill costs only the members that were still training."""
    model = files.to_bytes(_model(study.definition, study.trials()[number], data, code))
    study.save_draft(number, _seal(refit) + model)
    return model


def stored_drafts(study: StoredStudy, refit: Refit) -> dict[int, bytes]:
    """The members that an interrupted run has trained on these rows."""
    seal, drafts = _seal(refit), {number: study.artifact("draft", number) or b"" for number in study.drafts()}
    return {number: draft.removeprefix(seal) for number, draft in drafts.items() if draft.startswith(seal)}


def stored_refits(study: StoredStudy, refit: Refit) -> dict[int, bytes]:
    """The members of the stored final model that have already learned from these rows."""
    result = study.result()
    if result is None or result.refit != refit:
        return {}
    models = {member.trial: study.artifact("refit", member.trial) for member in result.blend.members}
    return {number: model for number, model in models.items() if model}


def _seal(refit: Refit) -> bytes:
    """A member fits only the encoding that it learned with, and another release may make another."""
    return hashlib.sha256(refit.model_dump_json().encode()).digest()


def _model(definition: Definition, trial: FrozenTrial, data: Dataset, code: UserCode | None) -> keras.Model:
    """On other rows a trial can diverge that did not before, and then tries again with a lower rate."""
    effort, params = Record.of(trial).effort, trial.params
    if data.target != definition.data.target and not definition.custom_build:
        params = losses.possible(params, data.target)
    for share in (1, 1 / 3, 1 / 10):
        training = start_training(definition, data, params, trial.number, code)
        training.recipe = replace(training.recipe, learning_rate=share * training.recipe.learning_rate)
        with contextlib.suppress(Diverged):
            if len(data.validation_answers):
                training.run([EarlyStopping(training, definition.settings.patience)])
            else:
                training.run(last_epoch=effort.best_epoch if effort else None)
            return training.model
    raise AutoMLError(f"Trial {trial.number} diverges on these rows. Look for absurd values among them.")
