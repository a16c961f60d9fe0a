"""Commands that work on the database alone, and never import TensorFlow."""

import json
import sys
from typing import Annotated

from typer import Option

from automl.cli.output import aligned, note, say, write_csv
from automl.cli.shared import CsvOutput, Json, Storage, Study
from automl.errors import AutoMLError, InputError
from automl.writing import check_spares


def list_studies(storage: Storage = None, as_json: Json = False) -> None:
    """List the stored studies with their state, then the ready-made ones."""
    from automl.cli import describe
    from automl.store.address import parse_address
    from automl.study.asking.request import stored_studies
    from automl.study.asking.study_files import ready_made
    from automl.study.summary import listing

    studies = stored_studies(storage)
    if as_json:
        say(json.dumps(list(map(listing, studies)), indent=2))
        return
    say(f"Stored in {parse_address(storage)}\n{describe.listed(studies)}")
    say(f"\nReady-made\n{aligned((name, file.options.description) for name, file in ready_made().items())}")


def show(
    study: Study,
    storage: Storage = None,
    as_json: Json = False,
    follow: Annotated[bool, Option("--follow", help="First watch it, for as long as it is queued or running.")] = False,
) -> None:
    """Show the best trials, the chosen model and its test scores."""
    from automl.cli import describe
    from automl.study.asking.request import stored_study
    from automl.study.summary import Summary

    stored = stored_study(study, storage)
    if follow:
        from automl.cli.progress import watch

        watch(stored)
    summary = Summary.of(stored)
    say(json.dumps(summary.as_json(), indent=2) if as_json else describe.summary(summary))
    if follow and summary.status.state == "failed":
        raise AutoMLError(f"{stored.name!r} has failed.")


def trials(study: Study, storage: Storage = None, output: CsvOutput = None) -> None:
    """Write one CSV row for each trial."""
    from automl.store.catalogue import data_paths
    from automl.study.asking.request import stored_study
    from automl.study.summary import Summary

    stored = stored_study(study, storage)
    check_spares(output, *data_paths(stored.database))
    write_csv([Summary.of(stored).frame()], output)


def dashboard(
    storage: Storage = None,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = 8080,
) -> None:
    """Serve optuna-dashboard on this machine only, read-only."""
    from automl.report.dashboard.server import create_server
    from automl.store.address import parse_address
    from automl.store.database import Database

    address = parse_address(storage)
    server = create_server(Database.open(address), port)
    note(f"Showing {address} at http://127.0.0.1:{server.effective_port}/ until you press Ctrl-C.")
    server.run()


def copy(
    study: Study,
    to: Annotated[str, Option(metavar="URL", help="The storage to copy into.")],
    storage: Storage = None,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="The copy's name.")] = None,
) -> None:
    """Copy a study whole, with its models and checkpoints."""
    from automl.store import catalogue
    from automl.store.address import parse_address
    from automl.store.database import Database
    from automl.study.asking.request import checked_name, stored_study

    stored, address = stored_study(study, storage), parse_address(to or "?")
    name = checked_name(name or stored.name)
    catalogue.copy_study(stored, Database.open(address, create=True), name)
    say(f"Copied {stored.name!r} to {address}" + (f" as {name!r}" if name != stored.name else ""))


def delete(
    study: Study, storage: Storage = None, yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False
) -> None:
    """Remove a study whole, with its models."""
    from automl.store import catalogue
    from automl.study.asking.request import stored_study

    stored = stored_study(study, storage)
    if not yes:
        place = stored.database.address
        note(f"Delete {stored.name!r}, its {len(stored.trials())} trials and its models from {place}? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError("Nothing was deleted. Answer y, or pass --yes.")
    catalogue.delete_study(stored)
    say(f"Deleted {stored.name!r}.")
