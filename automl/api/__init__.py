"""The Python interface. Each function imports what it needs, so that `load` needs no Optuna."""

from __future__ import annotations  # so that `inspect.signature` needs none of what only the type checker imports

import contextlib
import datetime
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from automl.api.notes import Logging, log
from automl.api.run import PathLike, Run
from automl.errors import InputError
from automl.paths import given_path
from automl.study.asking.options import parse_options

if TYPE_CHECKING:
    import optuna

    from automl.predictor.predictor import Predictor
    from automl.spec.result import Comparison
    from automl.study.asking.request import Request


def optimize(study: PathLike | None = None, data: Any = None, **options: Any) -> Run:
    """Create or resume a study. Takes the options of `automl optimize` and the keys of a study file.

    `data` and `test_data` are each a path, a DataFrame or `(X, y)`. Without `study`, a new study is
    named after the present time. Notes on the data go to the logger `automl`.
    """
    started = time.time()
    from automl.study.running import run

    name = study or _new_name()
    request = _request_to_store(name, data, options)
    stored = run.optimize(request, Logging(), started)
    assert stored
    if not stored.kept_models():
        log.warning("No trial has completed, so there is no model yet. Give a longer timeout.")
    stored.database.close()  # it connects again when asked
    return Run(stored, name, request.data, request.test_data)


def submit(study: PathLike | None = None, data: Any = None, **options: Any) -> Run:
    """Store a study with its data, for standing workers to train. Takes what `optimize` takes, and returns at once."""
    from automl.study.running import queued

    name = study or _new_name()
    queued.check_has_no_code(os.fspath(name))
    request = _request_to_store(name, data, options)
    stored = queued.submit(request, Logging())
    assert stored
    stored.database.close()
    return Run(stored, name, request.data, request.test_data)


def worker(storage: str | None = None, workers: int | None = None) -> None:
    """Train whatever is submitted, until interrupted."""
    from automl.store.address import parse_address
    from automl.study.running import queued

    options = parse_options({"workers": workers}, "automl")
    queued.stand_by(parse_address(storage), options.workers, Logging().note)


def stop(study: PathLike, storage: str | None = None) -> Run:
    """Stop a study wherever it runs, and wait until its workers have let go."""
    run = open_study(study, storage)
    run.stop()
    return run


def list_studies(storage: str | None = None) -> list[dict[str, Any]]:
    """What `automl list --json` prints."""
    from automl.study.asking.request import stored_studies
    from automl.study.summary import listing

    return list(map(listing, stored_studies(storage)))


def open_study(study: PathLike, storage: str | None = None) -> Run:
    """A stored study, without training anything."""
    from automl.study.asking.request import stored_study

    return Run(stored_study(os.fspath(study), storage), study)


def load(folder: PathLike) -> Predictor:
    """The predictor in a folder that `automl export` wrote. It runs no code from the folder."""
    from automl.predictor.export import load_export

    return load_export(given_path(folder))


def compare(
    first: Predictor | Run | PathLike,
    second: Predictor | Run | PathLike,
    data: Any,
    *,
    metric: str | None = None,
    storage: str | None = None,
    encoding: str | None = None,
) -> Comparison:
    """Two models on the same labelled rows. A name is an export's folder if there is one, and else a study."""
    from automl.predictor.export import is_export
    from automl.predictor.judging import comparison

    def predictor_of(model: Predictor | Run | PathLike) -> Predictor:
        if isinstance(model, str | os.PathLike):
            return load(model) if is_export(model) else open_study(model, storage).predictor
        return model.predictor if isinstance(model, Run) else model

    return comparison.compare(predictor_of(first), predictor_of(second), data, metric, encoding)


def serve(
    study: PathLike | None = None,
    *,
    model: PathLike | None = None,
    storage: str | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    on_note: Callable[[str], None] = log.warning,
) -> None:
    """Answer over HTTP until interrupted: with a study's final model and each newer one, or with an export."""
    from automl.serving.server import Server

    if (study is None) == (model is None):
        raise InputError("Name the model with one of --study and --model.")
    with contextlib.closing(Server(host, port, on_note)) as server:
        if model is not None:
            server.use(given_path(model).resolve().name, load(model))
            server.run()
            return
        from automl.study.newest import following_models

        with following_models(os.fspath(study or ""), storage, server.use, on_note):
            server.run()


def objective(study: PathLike, data: Any = None, **options: Any) -> Callable[[optuna.Trial], float]:
    """A study's objective function, for a stock `optuna.Study.optimize`. It returns the validation score."""
    from automl.study.objective import make_objective

    return make_objective(_request(study, data, options, stored=False))


def _new_name() -> str:
    return f"study-{datetime.datetime.now():%Y%m%d-%H%M%S-%f}"


def _request_to_store(study: PathLike, data: Any, options: dict[str, Any]) -> Request:
    request = _request(study, data, options)
    if request.options.dry_run:
        raise InputError("dry_run stores no study to return. Use it on the command line.")
    return request


def _request(study: PathLike, data: Any, options: dict[str, Any], stored: bool = True) -> Request:
    from automl.data.read.raw import GROUPS, WEIGHTS, WithColumns
    from automl.study.asking.request import resolve

    test_data = options.pop("test_data", None)
    arrays = {
        key: name
        for key, name in (("group", GROUPS), ("weight", WEIGHTS))
        if not isinstance(options.get(key), str | None)
    }
    if arrays and isinstance(data, str | os.PathLike | None):
        raise InputError(f"For data in a file, {' and '.join(arrays)} must name a column of it.")
    if arrays:
        data = WithColumns(data, {name: options[key] for key, name in arrays.items()})
        options |= arrays
    if isinstance(data, str | os.PathLike):
        options["data"], data = data, None
    if isinstance(test_data, str | os.PathLike):
        options["test_data"], test_data = test_data, None
    return resolve(os.fspath(study), parse_options(options, "automl"), data, test_data, use_storage=stored)
