"""Commands that use a study's model: predict, evaluate, export, serve and report."""

import dataclasses
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from automl.cli.output import note, say, write_csv
from automl.cli.shared import CsvOutput, Encoding, Json, Storage, Study
from automl.errors import InputError
from automl.spec.choices import ExportFormat
from automl.writing import check_spares

if TYPE_CHECKING:
    from automl.predictor.predictor import Predictor

_STANDARD_INPUT = Path("-")

Input = Annotated[
    Path, Argument(metavar="INPUT", help="A table, an image, a folder of images, or - for standard input.")
]
StudyOrModel = Annotated[str | None, Option(metavar="NAME", help="Use this study's final model.")]
Model = Annotated[Path | None, Option(metavar="DIR", help="Use this export.")]


def predict(
    data: Input,
    study: StudyOrModel = None,
    model: Model = None,
    storage: Storage = None,
    output: CsvOutput = None,
    keep: Annotated[list[str] | None, Option(metavar="COLUMN", help="Copy it to the output. Repeats.")] = None,
    rank: Annotated[bool, Option("--rank", help="Highest first: the positive class, or the number.")] = False,
    encoding: Encoding = None,
) -> None:
    """Predict each row or image."""
    check_spares(output, "/dev/stdin" if data == _STANDARD_INPUT and not sys.stdin.isatty() else data)
    predictor = _predictor(data, study, model, storage, output)
    if not rank:
        write_csv(predictor.predict_frames(_given(data), keep or (), encoding), output)
        return
    column = predictor.ranked_by
    frame = predictor.predict_frame(_given(data), keep or (), encoding)
    write_csv([frame.sort_values(column, ascending=False, kind="stable")], output)


def evaluate(
    data: Input,
    study: StudyOrModel = None,
    model: Model = None,
    storage: Storage = None,
    as_json: Json = False,
    encoding: Encoding = None,
) -> None:
    """Score a model on new labelled data."""
    from automl.cli.scores import scores as scores_text

    predictor = _predictor(data, study, model, storage)
    scores, target = predictor.evaluate(_given(data), encoding), predictor.target
    if as_json:
        fields = scores.model_dump(mode="json", exclude={"repeated_rows", "without_repeated", "left_out"})
        say(json.dumps({"metric": predictor.metric, **fields, "classes": target.classes}, indent=2))
    else:
        say(scores_text(scores, target, predictor.metric, "Evaluated"))


def export(
    study: Study,
    output: Annotated[Path, Option(metavar="DIR", help="A new folder, or an earlier export.")],
    storage: Storage = None,
    trial: Annotated[int | None, Option(metavar="N", help="This trial, in place of the final model.")] = None,
    refit: Annotated[bool, Option("--refit", help="Train it again on all rows, the test rows too.")] = False,
    data: Annotated[str | None, Option(metavar="PATH", help="Your copy of the data; with --refit, newer data.")] = None,
    format: Annotated[ExportFormat, Option(help="savedmodel adds a network for TensorFlow Serving.")] = "keras",
) -> None:
    """Write a folder that predicts with no database and no Optuna."""
    from automl.api import open_study

    folder = open_study(study, storage).export(output, trial=trial, refit=refit, data=data, format=format)
    say(f"Exported to {folder.absolute()}, and checked in a new process.")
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


def _given(data: Path) -> object:
    return sys.stdin.buffer if data == _STANDARD_INPUT else data


def _predictor(
    data: Path, study: str | None, model: Path | None, storage: str | None, output: Path | None = None
) -> "Predictor":
    if (study is None) == (model is None):
        raise InputError("Name the model with one of --study and --model.")
    if data != _STANDARD_INPUT and not data.exists():
        raise InputError(f"There is no file or folder {data}. Check the path.")
    if study is None:
        from automl.predictor.export import load_export

        predictor = load_export(model or Path())
    else:
        from automl.store.catalogue import data_paths
        from automl.study.asking.request import stored_study

        stored = stored_study(study, storage)
        check_spares(output, *data_paths(stored.database))
        from automl.final.models import stored_predictor

        predictor = stored_predictor(stored)
    return dataclasses.replace(predictor, on_note=lambda text: note(f"Note: {text}"))
