"""Load a request's data, and define a new study from it or check it against the stored one."""

from pathlib import Path

import numpy as np
import optuna

from automl.data.prepare import Prepared, prepare
from automl.data.raw import Raw, read_raw
from automl.data.sources import read_source
from automl.errors import InputError, some
from automl.networks import cost
from automl.search import space
from automl.search.mirror import sampling_trial
from automl.search.request import DEFAULT_BUDGET, Request
from automl.spec.choices import METRICS
from automl.spec.definition import DataDefinition, Definition
from automl.spec.recipe import Params
from automl.store.study import StoredStudy


def load_data(request: Request) -> Prepared:
    """For a stored study, the data that it was started with, or an error that names the difference."""
    stored, options = request.stored, request.options
    given = options.data or options.test_data or request.data is not None
    if stored and not given and (content := stored.artifact("data")):
        return Prepared.from_bytes(content, stored.definition.data)
    settings = request.settings
    if request.code and request.code.get("build"):
        if (settings.folds or 1) > 1:
            raise InputError("A custom build() validates on a single holdout. Remove folds.")
        settings = settings.model_copy(update={"folds": 1})
    seconds = request.run.budget.timeout or DEFAULT_BUDGET.timeout or 0
    prepared = prepare(*read_data(request), settings, seconds, stored.definition.data if stored else None)
    if stored:
        check_same_data(request.name, stored.definition.data, prepared.definition)
    return prepared


def read_data(request: Request) -> tuple[Raw, Raw | None]:
    settings, run, code = request.settings, request.run, request.code
    if request.stored and run.data and not request.options.data and not Path(run.data).exists():
        raise InputError(
            f"The data of {request.name!r} was at {run.data}, which is not here. Pass your copy as --data."
        )
    if request.data is not None:
        raw, test = read_raw(request.data, settings)
    elif settings.source:
        raw, test = read_source(settings.source, run.data, settings.image_size)
    elif run.data:
        raw, test = read_raw(run.data, settings, run.encoding)
    elif code and code.get("data"):
        with code.blamed():
            raw, test = read_raw(code.get("data")(), settings, run.encoding)
    else:
        raise InputError(
            f"The data of {request.name!r} came from Python and is not stored. Give it again in the same way."
        )
    given_test = run.test_data if request.test_data is None else request.test_data
    return raw, test if given_test is None else read_raw(given_test, settings, run.encoding)[0]


def check_same_data(name: str, stored: DataDefinition, found: DataDefinition) -> None:
    differing = [part for part, digest in stored.fingerprint.items() if found.fingerprint.get(part) != digest]
    if not differing:
        return
    counts = [f"{each.rows:,} training and {each.test_rows:,} test rows" for each in (found, stored)]
    more = f" and {len(differing) - 3} more" if len(differing) > 3 else ""
    finding = (
        " against ".join(counts) if counts[0] != counts[1] else f"other values in {', '.join(differing[:3])}{more}"
    )
    raise InputError(
        f"This is not the data that {name!r} was started with: it has {finding}. Pass the original as --data, or "
        "start a new study with --name."
    )


def check_has_build(request: Request, study: StoredStudy) -> None:
    if study.definition.custom_build and not (request.code and request.code.get("build")):
        raise InputError(
            f"{study.name!r} builds its networks in a Python file, which is never stored. Pass its path as --study."
        )


def define(request: Request, prepared: Prepared) -> Definition:
    """Resolve a new study's defaults, and refuse what could not be trained."""
    settings, data, code = request.settings, prepared.definition, request.code
    task, is_image = data.target.task, data.shape.is_image
    metric = settings.metric or ("rmse" if task == "regression" else "accuracy" if is_image else "log_loss")
    if METRICS[metric].task != task:
        fitting = some([name for name, each in METRICS.items() if each.task == task], 10)
        raise InputError(f"{metric} does not score a {task}. Choose from {fitting}, or set --task.")
    if metric in ("roc_auc", "r2") and len(np.unique(prepared.dataset.validation_answers)) < 2:
        raise InputError(
            f"All validation rows have the same answer, which leaves {metric} undefined. Choose another metric."
        )
    if not is_image and (settings.model == "conv" or settings.image_size):
        raise InputError("--model conv and --image-size are for images, and this is a table. Leave them out.")
    model = settings.model or ("conv" if is_image else "dense")
    custom_build = bool(code and code.get("build"))
    definition = Definition(
        settings=settings,
        data=data,
        metric=metric,
        model=model,
        space=space.resolve_space(settings, data, model, custom_build),
        custom_build=custom_build,
    )
    if custom_build:
        _try_custom_build(request, definition)
    else:
        _check_size(definition)
    return definition


def _check_size(definition: Definition) -> None:
    least: Params = {
        "depth": 1,
        "width": 1,
        "activation": "relu",
        "blocks": 6,
        "filters": 1,
        "kernel_size": 1,
        "bins": 2,
    }
    grid = definition.settings.sampler == "grid"
    points = (
        space.grid_cells(definition) if grid else [space.fitted(definition, least | {"blocks": n}) for n in range(1, 7)]
    )
    smallest = min(cost.cost(definition.recipe(params), definition.data.shape).parameters for params in points)
    if smallest > (definition.settings.max_parameters or smallest):
        raise InputError(
            f"The smallest network of this space has {smallest:,} parameters, over all its folds. Raise "
            "--max-parameters, or allow narrower layers in a study file."
        )


def _try_custom_build(request: Request, definition: Definition) -> None:
    """Show a mistake in the user's `build` before anything is stored."""
    assert request.code
    errors = []
    for attempt in range(3):
        try:
            request.code.model(sampling_trial(definition, [], attempt, {}, True), definition.data.shape)
            return
        except optuna.TrialPruned:
            return
        except InputError as error:
            errors.append(error)
    raise errors[0]
