"""Run a study's encoders within its timeout, and say what a study that goes without one would need."""

import math
import shlex
import time
from collections.abc import Callable

from automl.data.dataset import Prepared
from automl.errors import AutoMLError
from automl.study.asking.request import Request

_SETTLED_SECONDS = 4  # after which the pace so far tells the rest


def embed(
    prepared: Prepared, deadline: float, on_progress: Callable[[float], None], on_note: Callable[[str], None]
) -> Prepared:
    """A study fits its encoders to its first timeout, so this runs short only with another one, or another machine."""
    began, has_warned = time.time(), False

    def watch(share: float) -> None:
        nonlocal has_warned
        on_progress(share)
        now = time.time()
        rest = (now - began) * (1 - share) / share
        longer = f"--timeout {10 * math.ceil(0.15 * rest + 3)}"
        if now > deadline and share < 1:
            raise AutoMLError(
                f"The timeout ran out with {share:.0%} of the encoding done. That is kept: go on with {longer}."
            )
        if not has_warned and now - began > _SETTLED_SECONDS and now + rest > deadline:
            has_warned = True
            on_note(f"The encoding needs about {rest:,.0f} s more, so this run will train nothing. It needs {longer}.")

    return prepared.embedded(watch)


def way_to_encoders(request: Request, remedy: dict[str, int]) -> str:
    """A new study takes its data and its settings from the one that it is named after."""
    name = f"{request.name}-pretrained"
    if request.data is not None:
        options = "".join(f", {key}={value}" for key, value in remedy.items())
        return f"For a study that has the encoder, call optimize again with study={name!r}{options}."
    flags = [word for key, value in remedy.items() for word in (f"--{key.replace('_', '-')}", str(value))]
    if request.options.dry_run:
        return (
            f"For the encoder, pass {shlex.join(flags)}."
            if flags
            else "For the encoder, run this where the hub answers."
        )
    words = ["automl", "optimize", "--study", request.code.path if request.code else request.name, "--name", name]
    if request.code and request.options.data:
        words += ["--data", request.options.data]
    if request.options.storage:
        words += ["--storage", request.address.url]
    return f"For a study that has the encoder, run: {shlex.join([*words, *flags])}"
