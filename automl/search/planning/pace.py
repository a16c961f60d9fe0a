"""How many epochs of a network fit into the time that a trial may have."""

import math
import statistics
from typing import NamedTuple

from automl.networks.cost import cost
from automl.search import defaults, space
from automl.search.job import Job
from automl.spec.definition import Definition
from automl.spec.recipe import Params
from automl.spec.space import nearest

_MARGIN = 0.92  # of the time left, because timings vary
_START_SECONDS = 0.5  # for building and tracing
_MUON_SECONDS = 6e-11  # for each weight of a hidden layer, and each of its units
_SECONDS_WITHOUT_TIMEOUT = 60  # for one trial, unless the usual recipe takes longer


class Length(NamedTuple):
    """How long a trial may be."""

    share: float  # of the command's time
    least: float = 0.2  # of the epochs wanted. A trial that is cut shorter cannot compete
    may_overrun: bool = False  # with the fewest epochs that the space allows


class Pace:
    """A guess from a network's size, corrected by what this worker has measured."""

    def __init__(self, definition: Definition, job: Job) -> None:
        self._definition, self._job = definition, job
        self._slowness: list[float] = []  # measured time over guessed time
        recipes = defaults.recipes_of(definition)
        self.usual = space.fitted(definition, recipes[min(1, len(recipes) - 1)])  # the first is kept short

    def measured(self, params: Params, epochs: int, seconds: float) -> None:
        if seconds > 0.5 or not self._slowness:
            self._slowness.append(max(seconds - 0.3, seconds / 2) / max(1, epochs) / self.guess(params))

    def usable_seconds(self) -> float:
        return _MARGIN * min(self._job.seconds_left(), self._job.longest_trial)

    def epochs(self, params: Params, length: Length) -> int | None:
        """As many of those wanted as fit. None when that leaves too few."""
        wanted, affordable = params["epochs"], self._affordable(params, length.share)
        epochs = nearest(self._definition.space["epochs"], min(wanted, affordable))
        return epochs if length.least * wanted <= epochs <= affordable or length.may_overrun else None

    def _affordable(self, params: Params, share: float) -> int:
        if not self._job.seconds:  # by the guess alone, so that a seed gives the same trials on any machine
            seconds = max(_SECONDS_WITHOUT_TIMEOUT, 2 * self.usual["epochs"] * self.guess(self.usual))
            return int(seconds / self.guess(params))
        seconds = min(max(share * self._job.seconds, 2), self.usable_seconds()) - _START_SECONDS
        return int(seconds / statistics.median(self._slowness[-7:] or [1.5]) / self.guess(params))

    def guess(self, params: Params) -> float:
        """An epoch's seconds on one core. It is the same on every machine."""
        recipe, shape, rows = self._definition.recipe(params), self._job.data.shape, self._job.data.rows_per_epoch
        size = cost(recipe, shape)
        augmenting = math.prod(shape.inputs) * (4e-9 if recipe.rotation or recipe.bend else 2e-9)
        per_row = 6 * size.products / 130e9 + size.values * (6e-9 if recipe.dropout else 3e-9) + augmenting
        per_row += size.term_products * 1e-9
        per_step = size.layers * 30e-6 + size.parameters * 1.2e-9
        if recipe.optimizer == "muon" and not recipe.filters:  # beside convolutions it costs next to nothing
            per_step += size.products * max(recipe.width) * _MUON_SECONDS
        batch = min(recipe.batch_size, rows)
        return 1.07 * math.ceil(rows / batch) * (batch * per_row + per_step) + 2e-3
