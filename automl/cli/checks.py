"""Commands that check a model on new rows: evaluate, compare and drift."""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from automl.cli.choosing import STANDARD_INPUT, Decide, Input, Model, StudyOrModel, given, note_rule, predictor_of
from automl.cli.output import say
from automl.cli.shared import Encoding, Json, Storage

_MODEL = "An export's folder, or a study."


def evaluate(
    data: Input,
    study: StudyOrModel = None,
    model: Model = None,
    storage: Storage = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="Score each subgroup too.")] = None,
    decide: Decide = None,
    as_json: Json = False,
    encoding: Encoding = None,
) -> None:
    """Score a model on new labelled data."""
    from automl.cli import scores

    predictor = predictor_of(data, study, model, storage)
    note_rule(predictor, decide)
    found, target, metric = (
        predictor.evaluate(given(data), encoding, by=by, decide=decide),
        predictor.target,
        predictor.metric,
    )
    if as_json:
        threshold = predictor.threshold_for(decide)
        say(
            json.dumps(
                {"metric": metric, **scores.fields(found), "classes": target.classes, "threshold": threshold}, indent=2
            )
        )
        return
    say(scores.scores(found, target, metric, "Evaluated"))
    if by is not None:
        say(f"\n{scores.subgroups(found, by, target, metric)}")


def compare(
    first: Annotated[str, Argument(metavar="A", help=_MODEL)],
    second: Annotated[str, Argument(metavar="B", help=_MODEL)],
    data: Input,
    storage: Storage = None,
    metric: Annotated[str | None, Option(metavar="NAME", help="Default: that of A.")] = None,
    as_json: Json = False,
    encoding: Encoding = None,
) -> None:
    """Score two models on the same labelled rows, and say whether one is clearly better."""
    from automl import api
    from automl.cli import scores
    from automl.predictor.export import is_export

    models = [
        predictor_of(data, None, Path(name), storage, speaker=name)
        if is_export(Path(name))
        else predictor_of(data, name, None, storage, speaker=name)
        for name in (first, second)
    ]
    with tempfile.TemporaryDirectory() as folder:
        if data == STANDARD_INPUT:  # each model reads it
            with (data := Path(folder, "The input")).open("wb") as file:
                shutil.copyfileobj(sys.stdin.buffer, file)
        found = api.compare(models[0], models[1], data, metric=metric, encoding=encoding)
    if as_json:
        sides = {"first": scores.fields(found.first), "second": scores.fields(found.second)}
        say(json.dumps({"models": [first, second], **found.model_dump(mode="json"), **sides}, indent=2))
    else:
        say(scores.comparison(found, first, second))


def drift(
    data: Input,
    study: StudyOrModel = None,
    model: Model = None,
    storage: Storage = None,
    as_json: Json = False,
    encoding: Encoding = None,
) -> None:
    """Say how each column and the predictions have moved since training."""
    from automl.cli import scores

    found = predictor_of(data, study, model, storage).drift(given(data), encoding)
    say(found.model_dump_json(indent=2) if as_json else scores.drift(found))
