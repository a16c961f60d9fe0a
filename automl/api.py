"""The Python interface. Each function imports what it needs, so that `load` needs no Optuna."""

from __future__ import annotations

import contextlib
import dataclasses
import datetime
import functools
import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from automl.errors import AutoMLError, InputError
from automl.study.asking.options import Options, parse_options

if TYPE_CHECKING:
    import keras
    import numpy as np
    import optuna
    import pandas as pd

    from automl.predictor.predictor import Predictor
    from automl.spec.choices import ExportFormat
    from automl.spec.definition import Definition
    from automl.spec.result import Comparison
    from automl.store.artifacts import ArtifactStore
    from automl.store.study import StoredStudy
    from automl.study.asking.request import Request

PathLike = str | os.PathLike[str]

_log = logging.getLogger("automl")


def optimize(study: PathLike | None = None, data: Any = None, **options: Any) -> Run:
    """Create or resume a study. Takes the options of `automl optimize` and the keys of a study file.

    `data` and `test_data` are each a path, a DataFrame or `(X, y)`. Without `study`, a new study is
    named after the present time. Notes on the data go to the logger `automl`.
    """
    started = time.time()
    from automl.study.running import run

    name = study or _new_name()
    request = _request_to_store(name, data, options)
    stored = run.optimize(request, _Logging(), started)
    assert stored
    if not stored.kept_models():
        _log.warning("No trial has completed, so there is no model yet. Give a longer timeout.")
    stored.database.close()  # it connects again when asked
    return Run(stored, name, request.data, request.test_data)


def submit(study: PathLike | None = None, data: Any = None, **options: Any) -> Run:
    """Store a study with its data, for standing workers to train. Takes what `optimize` takes, and returns at once."""
    from automl.study.running import queued

    name = study or _new_name()
    queued.check_has_no_code(os.fspath(name))
    request = _request_to_store(name, data, options)
    stored = queued.submit(request, _Logging())
    assert stored
    stored.database.close()
    return Run(stored, name, request.data, request.test_data)


def worker(storage: str | None = None, workers: int | None = None) -> None:
    """Train whatever is submitted, until interrupted."""
    from automl.store.address import parse_address
    from automl.study.running import queued

    options = parse_options({"workers": workers}, "automl")
    queued.stand_by(parse_address(storage), options.workers, _Logging().note)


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

    return load_export(Path(folder).expanduser())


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
            return load(model) if is_export(Path(model).expanduser()) else open_study(model, storage).predictor
        return model.predictor if isinstance(model, Run) else model

    return comparison.compare(predictor_of(first), predictor_of(second), data, metric, encoding)


def serve(
    study: PathLike | None = None,
    *,
    model: PathLike | None = None,
    storage: str | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    on_note: Callable[[str], None] = _log.warning,
) -> None:
    """Answer over HTTP until interrupted: with a study's final model and each newer one, or with an export."""
    from automl.serving.server import Server

    if (study is None) == (model is None):
        raise InputError("Name the model with one of --study and --model.")
    with contextlib.closing(Server(host, port, on_note)) as server:
        if model is not None:
            server.use(Path(model).expanduser().resolve().name, load(model))
            server.run()
            return
        from automl.study.newest import following_models

        with following_models(os.fspath(study or ""), storage, server.use, on_note):
            server.run()


def objective(study: PathLike, data: Any = None, **options: Any) -> Callable[[optuna.Trial], float]:
    """A study's objective function, for a stock `optuna.Study.optimize`. It returns the validation score."""
    from automl.study.objective import make_objective

    return make_objective(_request(study, data, options, stored=False))


class Run:
    """A study as it stands in its database."""

    def __init__(self, stored: StoredStudy, source: PathLike, data: Any = None, test_data: Any = None) -> None:
        self._stored, self._source, self._data, self._test_data = stored, os.fspath(source), data, test_data

    def __repr__(self) -> str:
        return f"Run({self._stored.name!r}, {self._stored.database.address.url!r})"

    @functools.cached_property
    def study(self) -> optuna.Study:
        return self._stored.optuna_study()

    @property
    def artifact_store(self) -> ArtifactStore:
        """For `optuna.artifacts`."""
        from automl.store.artifacts import ArtifactStore

        return ArtifactStore(self._stored.database, self._stored.key)

    @functools.cached_property
    def predictor(self) -> Predictor:
        from automl.study.guiding import guided_predictor

        return guided_predictor(self._stored, functools.partial(self._request, None))

    @property
    def models(self) -> tuple[keras.Model, ...]:
        """The members of the final model."""
        return self.predictor.models

    def wait(self) -> Run:
        """Until the study is neither queued nor running. Raises AutoMLError with the cause if it has failed."""
        from automl.study.running import following

        status = following.follow(self._stored)
        vars(self).pop("predictor", None)  # there may be a newer one
        if status.state == "failed":
            raise AutoMLError(f"The study {self._stored.name!r} failed: {status.cause}")
        return self

    def stop(self) -> None:
        """As `automl stop`."""
        from automl.study.running import following

        following.stop(self._stored)
        vars(self).pop("predictor", None)

    def predict(self, data: Any, *, decide: str | None = None) -> np.ndarray:
        return self.predictor.predict(data, decide=decide)

    def predict_proba(self, data: Any) -> np.ndarray:
        return self.predictor.predict_proba(data)

    def out_of_fold(self, data: Any = None) -> pd.DataFrame:
        """The final model's validation predictions, under each row's index in the data. `data` is a copy of that."""
        from automl.study.guiding import out_of_fold

        return out_of_fold(self._request(data), self._stored)

    def summary(self) -> dict[str, Any]:
        """What `automl show --json` prints."""
        from automl.study.summary import Summary

        return Summary.of(self._stored).as_json()

    def trials(self) -> pd.DataFrame:
        """What `automl trials` writes."""
        from automl.study.summary import Summary

        return Summary.of(self._stored).frame()

    def export(
        self,
        output: PathLike,
        *,
        trial: int | None = None,
        refit: bool = False,
        data: Any = None,
        format: ExportFormat = "keras",
        decide: str | None = None,
    ) -> Path:
        """Write a folder for `load`. `data` is a copy of the study's data or, with `refit`, newer rows."""
        from automl.data.encoders.files import unpack
        from automl.final.models import chosen_blend
        from automl.predictor.exporting import check_destination, write_export
        from automl.report.card import model_card
        from automl.study import delivery
        from automl.study.summary import Summary

        folder = Path(output).expanduser()
        check_destination(folder)
        request, blend = self._request(data), chosen_blend(self._stored, trial)
        unpack(self._stored.definition.data.encoding.encoders, self._stored.encoders)
        if refit:
            predictor = delivery.refitted_predictor(request, self._stored, blend, newer=data is not None)
        else:
            predictor = delivery.delivered(request, self._stored, blend, is_trial=trial is not None)
        predictor = dataclasses.replace(predictor, threshold=predictor.threshold_for(decide))
        card = functools.partial(model_card, Summary.of(self._stored), predictor, blend, decide, format == "savedmodel")
        if without_onnx := write_export(predictor, folder, card, format == "savedmodel"):
            _log.warning("%s", without_onnx)
        return folder

    def report(self, output: PathLike, data: Any = None) -> list[str]:
        """Write one HTML page. Returns notes on what was left out for lack of the data."""
        from automl.report.page import write_report

        return write_report(self._request(data), self._stored, Path(output).expanduser(), data is not None)

    def _request(self, data: Any) -> Request:
        from automl.study.asking.request import for_stored

        if isinstance(data, str | os.PathLike):
            return for_stored(self._stored, self._source, Options(data=os.fspath(data)))
        in_memory = (self._data, self._test_data) if data is None else (data, None)
        return for_stored(self._stored, self._source, Options(), *in_memory)


class _Logging:
    def understood(self, request: Request, definition: Definition, notes: Sequence[str]) -> None:
        rule = definition.data.split
        if rule.reason:
            _log.log(logging.WARNING if rule.group or rule.time else logging.INFO, "%s", rule.reason)
        for name, reason in definition.data.dropped.items():
            _log.info("Dropped the column %r: %s.", name, reason)
        for note in notes:
            self.note(note)

    def progress(self, trials: Sequence[optuna.trial.FrozenTrial], seconds: float) -> None:
        """Trials are in the database; a library does not print them."""

    @contextlib.contextmanager
    def filling(self, kind: str) -> Iterator[None]:
        _log.info("Preparing the data, once for all runs.")
        yield

    def filled(self, done: int, total: int) -> None:
        """Nor does it draw a bar."""

    def note(self, message: str) -> None:
        _log.warning("%s", message)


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
