"""The losses and links that suit a target that is a number. Validation chooses among them."""

import itertools
from collections.abc import Iterator

from automl.errors import InputError
from automl.spec.definition import DataDefinition
from automl.spec.encoding import Target
from automl.spec.recipe import LINKED_LOSSES, Params
from automl.spec.settings import Settings
from automl.spec.space import Space

_FAR_FROM_ZERO = 10  # spreads, as years are. The log is then a straight line, and only trains worse


def space(data: DataDefinition, settings: Settings, custom_build: bool) -> Space:
    """All but `absolute` and `huber` train for the mean. The second is near it, unless the target is skewed."""
    target = data.target
    if target.classes:
        return {}
    can_have_link = data.shape.kind == "rows" and not custom_build
    links: tuple[str, ...] = ("identity", "log")
    losses: tuple[str, ...] = ("squared", "huber", "poisson")
    if not can_have_link or settings.is_plain:
        links, losses = ("identity",), ("squared",)
    elif not target.never_negative or target.mean > _FAR_FROM_ZERO * target.spread:
        links, losses = ("identity",), ("squared", "huber")
    elif _is_skewed(target):
        losses = (*_of_skewed(target), "squared")
        links = ("log",) if target.always_positive else ("log", "identity")  # that could predict 0
    if "link" in settings.space:
        losses = tuple(loss for loss in losses if loss in LINKED_LOSSES)
    chosen: Space = {"loss": ("absolute",) if settings.metric == "mae" else losses}
    return chosen | {"link": links} if can_have_link else chosen


def for_recipes(target: Target) -> Iterator[Params]:
    """What each recipe in turn trains for, where the space allows it."""
    if target.classes:
        return itertools.repeat({})
    if _is_skewed(target):
        return itertools.cycle({"loss": loss, "link": "log"} for loss in _of_skewed(target))
    return itertools.cycle(
        [
            {"loss": "squared"},
            {"loss": "huber"},
            {"loss": "poisson"},
            {"loss": "huber", "link": "log"},
            {"loss": "huber"},
        ]
    )


def possible(params: Params, target: Target) -> Params:
    """A trial's parameters for other rows, whose answers may reach 0 or go below it."""
    if "loss" not in params or target.always_positive:
        return params
    if target.never_negative:
        return params | {"loss": "tweedie"} if params["loss"] == "gamma" else params
    return params | {"loss": params["loss"] if params["loss"] in LINKED_LOSSES else "squared", "link": "identity"}


def check(space: Space, target: Target) -> None:
    needs_log = [each for each in space.get("loss", ()) if each not in LINKED_LOSSES]
    if needs_log and "link" not in space:
        raise InputError(f"The loss {needs_log[0]!r} is only for our own networks on tables. Remove it from the space.")
    if (needs_log or "log" in space.get("link", ())) and not target.never_negative:
        raise InputError(
            f"The target {target.name!r} has negative values, which a log link cannot predict. "
            "Leave loss and link out of the space."
        )


def _is_skewed(target: Target) -> bool:
    return target.never_negative and target.spread > target.mean


def _of_skewed(target: Target) -> tuple[str, ...]:
    """Gamma's loss has no least value at an answer of 0."""
    return ("gamma", "tweedie", "poisson") if target.always_positive else ("tweedie", "poisson")
