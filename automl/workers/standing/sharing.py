"""Which study a worker takes, and when it gives way to another."""

import math
from collections.abc import Sequence

from automl.store.work.queue import Entry
from automl.store.work.status import Waiting

TURN_SECONDS = 20  # at least. A change of study costs a second or two


def neediest(studies: Sequence[Waiting]) -> Waiting | None:
    """One that lacks only its final model, else that with the fewest workers, else that which has waited longest."""
    return min(filter(_has_room, studies), key=_need, default=None)


def should_give_way(own: Waiting, seconds: float, other: Waiting) -> bool:
    """Whether a worker that has trained `own` for this long is of more use on `other`."""
    if other.entry.study == own.entry.study:
        return False
    if other.entry.owes_model:
        return True
    here, there = own.roles["trains"], other.roles["trains"]
    return seconds >= TURN_SECONDS and (there == 0 or there + 1 < here)


def most_workers(entry: Entry) -> int | None:
    return min(filter(None, (entry.workers, entry.trials)), default=None)


def _has_room(study: Waiting) -> bool:
    if study.entry.owes_model:
        return not study.roles
    return study.roles["trains"] < (most_workers(study.entry) or math.inf)


def _need(study: Waiting) -> tuple[bool, int, float]:
    return not study.entry.owes_model, study.roles["trains"], study.entry.touched
