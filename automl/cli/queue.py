"""`automl submit`, `worker` and `stop`."""

import inspect
from typing import Annotated, Any

from typer import Option

from automl.cli.optimize import given_flags, optimize
from automl.cli.output import note, say
from automl.cli.shared import Storage, Study
from automl.errors import Stopped

_OTHER_MEANINGS = {
    "study": Annotated[str, Option(metavar="NAME", help="Stored, ready-made, new, or a .toml study file.")],
    "timeout": Annotated[float | None, Option(metavar="SECONDS", help="The time during which it is being trained.")],
    "workers": Annotated[int | None, Option(metavar="N", help="The most that train it at once.")],
    "store_data": Annotated[bool, Option("--store-data", hidden=True)],  # it always is
    "cluster": Annotated[str | None, Option(hidden=True)],  # refused, as in a study file
    "tensorboard": Annotated[str | None, Option(hidden=True)],
}


def submit(**arguments: Any) -> None:
    """Check a study and store it with its data, for automl worker to train."""
    from automl.cli import describe
    from automl.cli.progress import Progress
    from automl.study.asking.options import parse_options
    from automl.study.asking.request import resolve
    from automl.study.running import queued
    from automl.study.summary import Summary

    study = arguments["study"]
    queued.check_has_no_code(study)
    request = resolve(study, parse_options(given_flags(arguments), "automl submit"))
    with Progress(request.stored, request.run.budget, is_submitting=True) as progress:
        stored = queued.submit(request, progress)
    if stored:
        say(describe.submitted(request, Summary.of(stored)))


# It takes the options of `optimize`, and Typer reads them from the signature.
submit.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [
        parameter.replace(annotation=_OTHER_MEANINGS.get(name, parameter.annotation))
        for name, parameter in inspect.signature(optimize).parameters.items()
    ]
)


def worker(
    storage: Storage = None,
    workers: Annotated[
        int | None, Option(metavar="N", min=1, max=1024, help="Default: one for each core or GPU.")
    ] = None,
) -> None:
    """Stand by, and train whatever is submitted."""
    from automl.store.address import parse_address
    from automl.study.running import queued

    try:
        queued.stand_by(parse_address(storage), workers, note)
    except Stopped:
        note("Stopped. Whatever was trained is stored, and waits for the next worker.")
        raise


def stop(study: Study, storage: Storage = None) -> None:
    """Stop a study wherever it runs. Its trials and its final model so far are kept."""
    from automl.cli import describe
    from automl.store.work.status import status_of
    from automl.study.asking.request import stored_study
    from automl.study.running import following
    from automl.study.summary import Summary

    stored = stored_study(study, storage)
    if (before := status_of(stored)).has_ended:
        say(f"{stored.name!r} is not running: it is {before.state}.")
        return
    if before.state == "running" or stored.kept_models():
        note("Waiting for its workers to let go, and for its final model.")
    following.stop(stored)
    say(describe.stopped(Summary.of(stored)))
