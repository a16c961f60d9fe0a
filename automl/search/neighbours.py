"""Sample near a leading trial.

With twenty parameters and a few dozen trials, TPE on all of them at once is hardly better than chance. So it
chooses only some, and cannot move far in those that ruin a network at their extremes.
"""

from collections.abc import Sequence

import numpy as np
from optuna.trial import FrozenTrial

from automl.spec.recipe import Params
from automl.spec.space import Range, Space, dimension_of, family, nearest

_KEPT_SHARE = 0.7
_REACH = 2  # the largest factor between a new value and the leader's
_WITHIN_REACH = ("width", "filters", "batch_size", "learning_rate", "epochs")


def choose_leader(leaders: Sequence[FrozenTrial], random: np.random.Generator) -> Params:
    """The best half the time, the second a quarter of the time, and so on."""
    return leaders[min(len(leaders), random.geometric(0.5)) - 1].params


def anchors(leader: Params, free: bool, random: np.random.Generator) -> tuple[Params, Params]:
    """The values to keep, and those to stay near.

    Even a `free` trial stays near in its epochs: with far fewer it would lose, whatever else it had found.
    """
    if free:
        return {}, {"epochs": leader["epochs"]}
    return {name: value for name, value in leader.items() if random.random() < _KEPT_SHARE or name == "epochs"}, leader


def within_reach(params: Params, leader: Params, space: Space) -> Params:
    """A layer that the leader lacks is measured against its first."""
    moved = {}
    for name, value in params.items():
        usual = leader.get(name, leader.get(f"{family(name)}_0"))
        if not usual or family(name) not in _WITHIN_REACH:
            continue
        dimension = dimension_of(space, name)
        if isinstance(dimension, Range):
            moved[name] = type(value)(nearest(dimension, min(max(value, usual / _REACH), usual * _REACH)))
    return params | moved
