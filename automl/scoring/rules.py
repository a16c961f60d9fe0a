"""Rules such as `cost=5`, which choose the threshold between two classes. A new one is an entry in `RULES`."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from automl.errors import InputError
from automl.scoring.decisions import Cuts, Weights
from automl.spec.encoding import Target
from automl.spec.guidance import Thresholds

_KEPT = 200  # thresholds at even shares, and as many at even ratios of them
_LEAST_CALLED = 10  # rows. The precision of fewer is luck

Table = Callable[[], Thresholds]


class Rule(NamedTuple):
    threshold: Callable[[float, Table], float]  # from its value
    example: str
    allows: Callable[[float], bool] = lambda value: 0 < value <= 1
    allowed: str = "above 0 and at most 1"


def thresholds_of(
    answers: np.ndarray, probabilities: np.ndarray, target: Target, weights: Weights
) -> Thresholds | None:
    if target.positive is None:
        return None
    cuts = Cuts.of(answers == target.positive, probabilities[:, target.positive], weights)
    if not cuts.positives:
        return None
    shares, least = cuts.called / cuts.called[-1], min(0.1, _LEAST_CALLED / len(answers))
    wanted = np.concatenate([np.linspace(least, 1, _KEPT), np.geomspace(least, 1, _KEPT)])
    kept = np.unique(np.searchsorted(shares, wanted - 1e-9))
    figures = {"shares": shares, "precisions": cuts.hits / cuts.called, "recalls": cuts.hits / cuts.positives}
    rounded = {name: values[kept].round(6).tolist() for name, values in figures.items()}
    return Thresholds(thresholds=cuts.thresholds[kept].tolist(), **rounded)


def threshold_for(rule: str, target: Target, table: Table) -> float:
    if target.positive is None:
        has = f"{len(target.classes)} classes" if target.classes else "a number"
        raise InputError(f"A rule decides between two classes, and this model predicts {has}. Leave it out.")
    name, _, written = (part.strip() for part in str(rule).lower().partition("="))
    if name not in RULES:
        raise InputError(f"{str(rule)[:60]!r} is no rule. Write one of {', '.join(r.example for r in RULES.values())}.")
    try:
        value = float(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not RULES[name].allows(value):
        raise InputError(f"In {rule[:60]!r}, the value must be {RULES[name].allowed}, as in {RULES[name].example}.")
    return RULES[name].threshold(value, table)


def outcome(threshold: float, target: Target, table: Thresholds | None) -> str:
    """What to expect of it."""
    words = f"It calls {target.positive_label!r} from a probability of {threshold:.3g}."
    if table is None or threshold > table.thresholds[0]:
        return words
    share, precision, recall = (
        np.interp(threshold, table.thresholds[::-1], values[::-1])
        for values in (table.shares, table.precisions, table.recalls)
    )
    words += f" On validation that was {share:.1%} of the rows,"
    return f"{words} with a precision of {precision:.1%} and a recall of {recall:.1%}."


def _by_precision(wanted: float, table: Table) -> float:
    found = table()
    meeting = np.flatnonzero(np.array(found.precisions) >= wanted)
    if not len(meeting):
        best = int(np.argmax(found.precisions))
        raise InputError(
            f"No threshold has a precision of {wanted:g} on the validation rows. The most is "
            f"{math.floor(1000 * found.precisions[best]) / 1000:g}, with a recall of {found.recalls[best]:.2g}. "
            "Ask for that or less."
        )
    return found.thresholds[meeting[-1]]


def _by_recall(wanted: float, table: Table) -> float:
    found = table()
    return found.thresholds[int(np.argmax(np.array(found.recalls) >= wanted))]


def _by_share(wanted: float, table: Table) -> float:
    found = table()
    if wanted < found.shares[0] * 0.99:
        raise InputError(
            f"The validation rows tell no threshold for the top {wanted:g}. The least is "
            f"{math.ceil(1e4 * found.shares[0]) / 1e4:g}. Ask for that or more, or rank the rows."
        )
    return float(np.interp(wanted, found.shares, found.thresholds))


RULES: dict[str, Rule] = {
    # From this probability on, a miss is expected to cost more than a false alarm.
    "cost": Rule(lambda cost, table: 1 / (1 + cost), "cost=5", lambda cost: 0 < cost < math.inf, "a number above 0"),
    "precision": Rule(_by_precision, "precision=0.9"),
    "recall": Rule(_by_recall, "recall=0.9"),
    "top": Rule(_by_share, "top=0.1"),
    "threshold": Rule(lambda value, table: value, "threshold=0.3", lambda value: 0 <= value <= 1, "from 0 to 1"),
}
