"""A stored study, as Python sees it."""

from __future__ import annotations  # so that `inspect.signature` needs none of what only the type checker imports

import dataclasses
import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from automl.api.notes import log
from automl.errors import AutoMLError
from automl.paths import given_path
from automl.study.asking.options import Options

if TYPE_CHECKING:
    import keras
    import numpy as np
    import optuna
    import pandas as pd

    from automl.predictor.predictor import Predictor
    from automl.spec.choices import ExportFormat
    from automl.store.artifacts import ArtifactStore
    from automl.store.study import StoredStudy
    from automl.study.asking.request import Request

PathLike = str | os.PathLike[str]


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
        from automl.study.out_of_fold import out_of_fold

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

        folder = given_path(output)
        check_destination(folder)
        request, blend = self._request(data), chosen_blend(self._stored, trial)
        unpack(self._stored.definition.data.encoding.encoders, self._stored.encoders)
        if refit:
            predictor = delivery.refitted_predictor(request, self._stored, blend, newer=data is not None)
        elif trial is None:
            predictor = delivery.final_predictor(request, self._stored)
        else:
            predictor = delivery.trial_predictor(request, self._stored, blend)
        predictor = dataclasses.replace(predictor, threshold=predictor.threshold_for(decide))
        card = functools.partial(model_card, Summary.of(self._stored), predictor, blend, decide, format == "savedmodel")
        if without_onnx := write_export(predictor, folder, card, format == "savedmodel"):
            log.warning("%s", without_onnx)
        return folder

    def report(self, output: PathLike, data: Any = None) -> list[str]:
        """Write one HTML page. Returns notes on what was left out for lack of the data."""
        from automl.report.page import write_report

        return write_report(self._request(data), self._stored, given_path(output), data is not None)

    def _request(self, data: Any) -> Request:
        from automl.study.asking.request import for_stored

        if isinstance(data, str | os.PathLike):
            return for_stored(self._stored, self._source, Options(data=os.fspath(data)))
        in_memory = (self._data, self._test_data) if data is None else (data, None)
        return for_stored(self._stored, self._source, Options(), *in_memory)
