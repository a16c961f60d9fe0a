"""The model and the input that a command is to use."""

import dataclasses
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from automl.cli.output import note
from automl.errors import InputError
from automl.paths import is_there
from automl.writing import check_spares

if TYPE_CHECKING:
    from automl.predictor.predictor import Predictor

STANDARD_INPUT = Path("-")

Input = Annotated[
    Path, Argument(metavar="INPUT", help="A table, an image, a folder of images, or - for standard input.")
]
StudyOrModel = Annotated[str | None, Option(metavar="NAME", help="Use this study's final model.")]
Model = Annotated[Path | None, Option(metavar="DIR", help="Use this export.")]
Decide = Annotated[
    str | None,
    Option(metavar="RULE", help="Of two classes: cost=5, precision=0.9, recall=0.9, top=0.1 or threshold=0.3."),
]


def given(data: Path) -> object:
    return sys.stdin.buffer if data == STANDARD_INPUT else data


def predictor_of(
    data: Path,
    study: str | None,
    model: Path | None,
    storage: str | None,
    output: Path | None = None,
    speaker: str = "Note",
) -> Predictor:
    if (study is None) == (model is None):
        raise InputError("Name the model with one of --study and --model.")
    if data != STANDARD_INPUT and not is_there(data):
        raise InputError(f"There is no file or folder {data}. Check the path.")
    if study is None:
        from automl.predictor.export import load_export

        predictor = load_export(model or Path())
    else:
        from automl.api import Run
        from automl.store.catalogue import data_paths
        from automl.study.asking.request import stored_study

        stored = stored_study(study, storage)
        check_spares(output, *data_paths(stored.database))
        predictor = Run(stored, study).predictor
    return dataclasses.replace(predictor, on_note=lambda text: note(f"{speaker}: {text}"))


def note_rule(predictor: Predictor, rule: str | None) -> None:
    from automl.scoring.rules import outcome

    if rule is not None and (threshold := predictor.threshold_for(rule)) is not None:
        note(outcome(threshold, predictor.target, predictor.guidance.thresholds))
