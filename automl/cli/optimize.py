"""`automl optimize`."""

import time
from collections.abc import Iterable
from typing import Annotated, Any, get_args

from typer import Option

from automl.cli.output import note, say
from automl.cli.shared import Encoding, Storage
from automl.errors import AutoMLError, Stopped
from automl.scoring.metrics import METRICS
from automl.spec import choices

_STARTED = time.time()


def _named(names: Iterable[str], text: str) -> Any:
    """A choice. `parse_options` checks it, so that a flag and a study file get the same message."""
    return Option(metavar="NAME", help=f"{', '.join(names)}. {text}")


def _column(text: str) -> Any:
    return Option(metavar="COLUMN", help=text)


def _encoder(default: str) -> Any:
    return Option(metavar="NAME", help=f"On the model hub, a folder, or none. Default: {default}.")


def optimize(
    study: Annotated[str, Option(metavar="NAME", help="Stored, ready-made, new, or a .toml or .py study file.")],
    name: Annotated[str | None, Option("--name", metavar="NAME", help="Store the study under this name.")] = None,
    storage: Storage = None,
    data: Annotated[str | None, Option(metavar="PATH", help="A table, a folder of images, or tfds:NAME.")] = None,
    source: Annotated[str | None, Option(metavar="NAME", help="Such as tfds:NAME. --data is then its folder.")] = None,
    target: Annotated[str | None, _column("What to predict.")] = None,
    test_data: Annotated[str | None, Option(metavar="PATH", help="Test rows. Else 20% of the data.")] = None,
    drop: Annotated[list[str] | None, _column("Leave it out. Repeats.")] = None,
    task: Annotated[str | None, _named(get_args(choices.TaskName), "Else inferred.")] = None,
    positive: Annotated[str | None, Option(metavar="LABEL", help="The class of precision, recall and F1.")] = None,
    categorical: Annotated[list[str] | None, _column("Read it as categories. Repeats.")] = None,
    numeric: Annotated[list[str] | None, _column("Read it as numbers. Repeats.")] = None,
    text: Annotated[list[str] | None, _column("Read it as free text. Repeats.")] = None,
    group: Annotated[str | None, _column("Keep rows of one group on one side of every split.")] = None,
    time: Annotated[str | None, _column("Validate and test on later rows.")] = None,
    weight: Annotated[str | None, _column("How much each row counts, in training and in every score.")] = None,
    split: Annotated[str | None, _named(get_args(choices.SplitName), "random infers no group, time or copy.")] = None,
    allow: Annotated[list[str] | None, _column("Accept a suspected leak. Repeats.")] = None,
    encoding: Encoding = None,
    image_size: Annotated[int | None, Option(metavar="N", help="Scale images to N x N, or to as many pixels.")] = None,
    text_encoder: Annotated[str | None, _encoder("sentence-transformers/all-MiniLM-L6-v2")] = None,
    image_encoder: Annotated[str | None, _encoder("facebook/dinov2-small")] = None,
    store_data: Annotated[bool, Option("--store-data", help="Keep the data in the database too.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what was understood, and store nothing.")] = False,
    metric: Annotated[str | None, _named(METRICS, "")] = None,
    model: Annotated[str | None, _named(get_args(choices.ModelKind), "For images.")] = None,
    sampler: Annotated[str | None, _named(get_args(choices.SamplerName), "Default: tpe.")] = None,
    pruner: Annotated[str | None, _named(get_args(choices.PrunerName), "Default: median.")] = None,
    learn_from: Annotated[str | None, Option(metavar="STUDY", help="Try that study's best parameters first.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Of the search and the training, not the split.")] = None,
    max_parameters: Annotated[int | None, Option(metavar="N", help="The most for the whole final model.")] = None,
    trials: Annotated[int | None, Option(metavar="N", help="The study's total, over all workers and runs.")] = None,
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="This command's wall clock.")] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Default: one for each core or GPU.")] = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Train on this Dask cluster.")] = None,
    tensorboard: Annotated[str | None, Option(metavar="DIR", help="Write a TensorBoard run for each trial.")] = None,
) -> None:
    """Create or resume a study, and train until its budget is spent."""
    _optimize(study, given_flags(locals()))


def given_flags(arguments: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in arguments.items() if key != "study" and value is not False and value != []}


def _optimize(study: str, flags: dict[str, Any]) -> None:
    from automl.workers.launcher import Launcher

    launcher = None if flags.get("dry_run") else Launcher()  # it imports TensorFlow while we import the rest
    try:
        from automl.cli import describe
        from automl.cli.progress import Progress
        from automl.study.asking.options import parse_options
        from automl.study.asking.request import resolve
        from automl.study.running import run
        from automl.study.summary import Summary

        request = resolve(study, parse_options(flags, "automl optimize"))
        with Progress(request.stored, request.run.budget) as progress:
            stored = run.optimize(request, progress, _STARTED, launcher)
    except Stopped:
        note("Stopped. Whatever was trained is stored: run the same command to go on.")
        raise
    finally:
        if launcher:
            launcher.stop(0)
    if stored is None:
        return
    summary = Summary.of(stored)
    if not summary.best:
        raise AutoMLError(describe.why_no_model(summary, request.run.budget.timeout, progress.saw_training))
    say(describe.summary(summary))
    say(describe.next_commands(request, study, summary, trained=progress.saw_training))
