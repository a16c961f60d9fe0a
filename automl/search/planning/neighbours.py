"""Sample near a member of the blend.

With twenty parameters and a few dozen trials, TPE on all of them at once is hardly better than chance. So it
chooses only some, and cannot move far in those that ruin a network at their extremes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from optuna.trial import FrozenTrial

from automl.search.leaders import Leader
from automl.spec.recipe import Params
from automl.spec.space import Range, Space, dimension_of, family, nearest
from automl.store.records import Source, origin_of

_KEPT_SHARE = 0.7
_REACH = 2  # the largest factor between a new value and the leader's
_WITHIN_REACH = ("depth", "width", "filters", "batch_size", "learning_rate", "weight_decay")


def choose_leader(members: Sequence[Leader], trials: Sequence[FrozenTrial], random: np.random.Generator) -> Params:
    """Each as often as its weight says. A longer run is too slow to vary, so the trial that it came from stands in."""
    weights = np.array([member.weight for member in members])
    trial = members[random.choice(len(members), p=weights / weights.sum())].trial
    while (origin := origin_of(trial)).source is Source.LONGER:
        trial = trials[origin.number or 0]
    return trial.params


def kept_values(leader: Params, random: np.random.Generator) -> Params:
    """With far fewer epochs a trial would lose, whatever else it had found."""
    return {name: value for name, value in leader.items() if random.random() < _KEPT_SHARE or name == "epochs"}


def within_reach(params: Params, leader: Params, space: Space) -> Params:
    """A layer that the leader lacks is measured against its first."""
    moved = {}
    for name, value in params.items():
        usual = leader.get(name, leader.get(f"{family(name)}_0"))
        if usual is None or isinstance(usual, str):
            continue
        dimension = dimension_of(space, name)
        if not isinstance(dimension, Range):
            moved[name] = _one_step(sorted(dimension), usual, value)
        elif usual and family(name) in _WITHIN_REACH:
            reached = nearest(dimension, min(max(value, usual / _REACH), usual * _REACH))
            moved[name] = round(reached) if isinstance(value, int) else reached
    return params | moved


def _one_step(choices: list[Any], usual: Any, wanted: Any) -> Any:
    """The choice next to the usual one, on the side of the wanted one."""
    place = choices.index(usual) if usual in choices else choices.index(wanted)
    return choices[min(max(choices.index(wanted), place - 1), place + 1)]
