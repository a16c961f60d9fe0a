"""Commands that use a study's model: predict, export, serve and report."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from automl.cli.choosing import STANDARD_INPUT, Decide, Input, Model, StudyOrModel, given, note_rule, predictor_of
from automl.cli.output import note, say, write_csv
from automl.cli.shared import CsvOutput, Encoding, Storage, Study
from automl.spec.choices import ExportFormat
from automl.writing import check_spares


def predict(
    data: Input,
    study: StudyOrModel = None,
    model: Model = None,
    storage: Storage = None,
    output: CsvOutput = None,
    keep: Annotated[list[str] | None, Option(metavar="COLUMN", help="Copy it to the output. Repeats.")] = None,
    rank: Annotated[bool, Option("--rank", help="Highest first: the positive class, or the number.")] = False,
    interval: Annotated[float | None, Option(metavar="SHARE", help="Add what holds the answer this often.")] = None,
    explain: Annotated[int | None, Option(metavar="N", help="Add the N columns that move each the most.")] = None,
    decide: Decide = None,
    encoding: Encoding = None,
) -> None:
    """Predict each row or image."""
    check_spares(output, "/dev/stdin" if data == STANDARD_INPUT and not sys.stdin.isatty() else data)
    predictor = predictor_of(data, study, model, storage, output)
    column = predictor.ranked_by if rank else None
    note_rule(predictor, decide)
    frames = predictor.predict_frames(
        given(data), keep or (), encoding, interval=interval, explain=explain, decide=decide
    )
    if column:
        import pandas as pd

        frames = iter([pd.concat(frames, ignore_index=True).sort_values(column, ascending=False, kind="stable")])
    write_csv(frames, output)
    if explain and len(predictor.target.classes) <= 2:
        usual = predictor.usual[predictor.target.positive or 0]
        note(f"The effects of all columns add up to a row's {predictor.ranked_by} less the usual one, {usual:.6g}.")


def export(
    study: Study,
    output: Annotated[Path, Option(metavar="DIR", help="A new folder, or an earlier export.")],
    storage: Storage = None,
    trial: Annotated[int | None, Option(metavar="N", help="This trial, in place of the final model.")] = None,
    refit: Annotated[bool, Option("--refit", help="Train it again on all rows, the test rows too.")] = False,
    data: Annotated[str | None, Option(metavar="PATH", help="Your copy of the data; with --refit, newer data.")] = None,
    format: Annotated[ExportFormat, Option(help="savedmodel adds a network for TensorFlow Serving.")] = "keras",
    decide: Decide = None,
) -> None:
    """Write a folder that predicts with no database and no Optuna."""
    from automl.api import open_study
    from automl.predictor.export import read_manifest
    from automl.scoring.rules import outcome

    folder = open_study(study, storage).export(
        output, trial=trial, refit=refit, data=data, format=format, decide=decide
    )
    say(f"Exported to {folder.absolute()}, and checked in a new process.")
    if decide is not None:
        manifest = read_manifest(folder)
        note(outcome(manifest.threshold or 0, manifest.target, manifest.guidance.thresholds))
    if refit:
        note("The study's test score belongs to the model before refitting. This one has seen the test rows.")


def serve(
    study: Annotated[str | None, Option(metavar="NAME", help="This study's final model, and each newer one.")] = None,
    model: Model = None,
    storage: Storage = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but loopback needs AUTOML_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = 8000,
) -> None:
    """Answer over HTTP, until interrupted."""
    from automl import api

    api.serve(study, model=model, storage=storage, host=host, port=port, on_note=note)


def report(
    study: Study,
    output: Annotated[Path, Option(metavar="FILE.html")] = Path("report.html"),
    storage: Storage = None,
    data: Annotated[str | None, Option(metavar="PATH", help="Your copy of the data, if it has moved.")] = None,
) -> None:
    """Write one self-contained HTML page about a study."""
    from automl.api import open_study

    for remark in open_study(study, storage).report(output, data):
        note(remark)
    say(f"Wrote {output.absolute()}")
