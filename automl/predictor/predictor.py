"""The final model: raw input in, labels or numbers out."""

import functools
import io
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from automl.data.bags.rows import Inputs
from automl.data.copies import key_of
from automl.data.encoders.contents import embedded
from automl.data.inputs import INPUTS
from automl.data.inputs.kind import Asked, DictReader, NewInput
from automl.data.read.dicts import Row, columns_of, rows_in
from automl.data.read.table import folded
from automl.errors import InputError, some
from automl.predictor import evaluation
from automl.predictor.network import Network
from automl.scoring.decisions import decide
from automl.scoring.evaluation import evaluate
from automl.scoring.tasks import predictions_of
from automl.spec.definition import Provenance
from automl.spec.encoding import Encoding, Target
from automl.spec.notes import in_full
from automl.spec.result import Scores

if TYPE_CHECKING:
    import keras

_LABEL_TYPES: dict[str, Callable[[str], Any]] = {"str": str, "int": int, "float": float, "bool": lambda x: x == "True"}


def _warn(note: str) -> None:
    warnings.warn(note, stacklevel=2)


class Answered(NamedTuple):
    predictions: list[dict[str, Any]]  # for each row, the columns of `automl predict`
    notes: list[str]


@dataclass(frozen=True)
class Predictor:
    """Takes a DataFrame, an array, a path, a dict or a list of dicts."""

    encoding: Encoding
    target: Target
    metric: str
    network: Network
    threshold: float | None = None
    provenance: Provenance = field(default_factory=Provenance)
    own_data: Callable[[], evaluation.OwnData] | None = field(default=None, repr=False)  # only a study's has it
    on_note: Callable[[str], None] = field(default=_warn, repr=False)  # hears how input differs from training

    @property
    def models(self) -> "tuple[keras.Model, ...]":
        """An export loads them, and TensorFlow, only when asked."""
        return self.network.models

    @property
    def classes(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        labels = list(map(_LABEL_TYPES[self.target.label_type], self.target.classes))
        return np.array(labels, object if self.target.label_type == "str" else None)

    @property
    def ranked_by(self) -> str:
        """The column of `predict_frame` that `--rank` sorts by."""
        if len(self.target.classes) > 2:
            raise InputError("Ranking needs two classes or a number. Sort by one of the probability columns instead.")
        return "prediction" if self.target.positive is None else f"probability_{self.target.positive_label}"

    def predict(self, data: Any) -> np.ndarray:
        """A label or a number for each row. A file's blank row gets None or NaN."""
        predictions = self._predictions(data)
        if not self.target.classes:
            return predictions
        labels, is_blank = self.classes[decide(predictions, self.target, self.threshold)], np.isnan(predictions[:, 0])
        return np.where(is_blank, np.array(None), labels) if is_blank.any() else labels

    def predict_proba(self, data: Any) -> np.ndarray:
        if not self.target.classes:
            raise InputError(f"This model predicts the number {self.target.name!r}, so it has no probabilities.")
        return self._predictions(data)

    def predict_frame(self, data: Any, keep: Sequence[str] = (), encoding: str | None = None) -> pd.DataFrame:
        """What `automl predict` writes. A blank row, or a listed image that cannot be read, has an empty prediction."""
        return pd.concat(self.predict_frames(data, keep, encoding), ignore_index=True)

    def predict_frames(
        self, data: Any, keep: Sequence[str] = (), encoding: str | None = None
    ) -> Iterator[pd.DataFrame]:
        """The same in parts, so that a file of any length fits in memory. Notes and some errors follow the last."""
        keep = _names(keep)
        if (rows := rows_in(data)) is not None:
            yield pd.DataFrame(self._answer_columns(rows, keep, self._note, np.array(self.target.classes, object)))
            return
        for inputs in self._read(data, encoding, in_parts=True):
            yield self._frame(inputs, keep)

    def answer(self, data: Row | Sequence[Row], keep: Sequence[str] = ()) -> Answered:
        """What `automl serve` answers."""
        if (rows := rows_in(data)) is None:
            raise InputError(f"answer takes a dict or a list of them, not a {type(data).__name__}. Use predict_frame.")
        notes: list[str] = []
        columns = self._answer_columns(rows, _names(keep), notes.append, self.classes)
        return Answered([dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)], notes)

    def evaluate(self, data: Any, encoding: str | None = None) -> Scores:
        """Score labelled data: a table with the target column, or a folder per class."""
        if (rows := rows_in(data)) is not None:
            data = pd.DataFrame(rows)
        (inputs,) = self._read(data, encoding, in_parts=False)
        answers, codes = evaluation.labelled(inputs, self.target, self._note)
        present = answers.present
        keys = [key._replace(hashes=key.hashes[present]) for key in INPUTS[self.encoding.kind].keys(inputs.encoded)]
        units = evaluation.units_of(inputs, answers, keys, self.provenance, self._note)
        own = self.own_data() if self.own_data else None
        keys.append(key_of(answers.values[present]))
        if warning := evaluation.flattery(_as_path(data), inputs, keys, self.provenance, own):
            self._note(warning)
        predictions = self.predict_encoded(_complete(inputs)[present])
        return evaluate(self.metric, codes, predictions, self.target, self.threshold, units)

    def predict_encoded(self, encoded: Inputs) -> np.ndarray:
        """Probabilities or numbers for rows that are already encoded."""
        outputs = self.network.outputs(encoded) if len(encoded) else np.zeros((0, self.target.outputs))
        return predictions_of(outputs, self.target)

    @functools.cached_property
    def _read_dicts(self) -> DictReader:
        return INPUTS[self.encoding.kind].dict_reader(self.encoding)

    def _read(self, data: Any, encoding: str | None, in_parts: bool) -> Iterator[NewInput]:
        read_new = INPUTS[self.encoding.kind].read_new
        if not isinstance(data, io.BufferedIOBase):
            yield from read_new(self.encoding, Asked(_as_path(data), encoding, in_parts, self._note))
            return
        with tempfile.TemporaryDirectory() as folder:  # a file is read more than once
            path = Path(folder, "The input")
            with path.open("wb") as file:
                shutil.copyfileobj(data, file)
            yield from read_new(self.encoding, Asked(path, encoding, in_parts, self._note, Path()))

    def _note(self, note: str) -> None:
        self.on_note(in_full(note))

    def _predictions(self, data: Any) -> np.ndarray:
        """NaN for a blank row."""
        if (rows := rows_in(data)) is not None:
            return self.predict_encoded(self._read_dicts(rows, self._note))
        parts = []
        for inputs in self._read(data, None, in_parts=True):
            readable, predictions = inputs.encoded.readable, self.predict_encoded(_complete(inputs))
            if inputs.paths and (broken := [inputs.paths[row] for row in np.flatnonzero(~readable)]):
                raise InputError(
                    f"{some(broken)} cannot be read. Remove them, or use predict_frame, which leaves their rows empty."
                )
            parts.append(np.full((len(readable), *predictions.shape[1:]), np.nan))
            parts[-1][readable] = predictions
        return np.concatenate(parts)

    def _frame(self, inputs: NewInput, keep: Sequence[str]) -> pd.DataFrame:
        kept = inputs.table.frame[list(dict.fromkeys(inputs.table.column(name, "Check --keep.") for name in keep))]
        columns = self._columns(self.predict_encoded(_complete(inputs)), np.array(self.target.classes, object))
        predicted = pd.DataFrame(columns, index=np.flatnonzero(inputs.encoded.readable)).reindex(kept.index)
        if inputs.paths is not None:
            kept = pd.concat([pd.DataFrame({"path": inputs.paths}), kept.drop(columns="path", errors="ignore")], axis=1)
        return pd.concat([kept.rename(columns={name: f"input_{name}" for name in columns}), predicted], axis=1)

    def _answer_columns(
        self, rows: Sequence[Row], keep: Sequence[str], on_note: Callable[[str], None], labels: np.ndarray
    ) -> dict[str, list[Any]]:
        columns = self._columns(self.predict_encoded(self._read_dicts(rows, on_note)), labels)
        names = list({folded(name): name for name in keep}.values())
        cells = zip(names, columns_of(rows, names), strict=True)
        kept = {f"input_{name}" if name in columns else name: own for name, own in cells}
        return kept | {name: values.tolist() for name, values in columns.items()}

    def _columns(self, predictions: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
        if not self.target.classes:
            return {"prediction": predictions}
        probabilities = {f"probability_{label}": predictions[:, i] for i, label in enumerate(self.target.classes)}
        return {"prediction": labels[decide(predictions, self.target, self.threshold)], **probabilities}


def _complete(inputs: NewInput) -> Inputs:
    """Nothing of new input is kept on disk, so its vectors are computed each time."""
    return embedded(inputs.encoded.inputs, inputs.encoded.contents)


def _names(given: Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def _as_path(data: Any) -> Any:
    return Path(data).expanduser() if isinstance(data, str | Path) else data
