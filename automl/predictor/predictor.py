"""The final model: raw input in, labels or numbers out."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from automl.data.footers import footer_rows
from automl.data.inputs import INPUTS
from automl.data.inputs.kind import NewInput
from automl.data.targets import encode_answers, read_answers
from automl.data.targets.answers import Answers
from automl.errors import InputError, some
from automl.networks.build import is_stacked
from automl.networks.runtime import keras
from automl.scoring.decisions import decide
from automl.scoring.evaluation import evaluate
from automl.scoring.tasks import predictions_of
from automl.spec.encoding import Encoding, Target
from automl.spec.result import Scores

_BATCH_VALUES = 2**18
_LABEL_TYPES: dict[str, Callable[[str], Any]] = {"str": str, "int": int, "float": float, "bool": lambda x: x == "True"}


def _warn(note: str) -> None:
    warnings.warn(note, stacklevel=4)


@dataclass(frozen=True)
class Predictor:
    """Takes a DataFrame, an array or a path. The outputs of `models` are summed with `weights`."""

    encoding: Encoding
    target: Target
    metric: str
    models: tuple[keras.Model, ...]
    weights: tuple[float, ...]
    threshold: float | None = None
    on_note: Callable[[str], None] = field(default=_warn, repr=False)  # hears how input differs from training

    @property
    def classes(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        labels = list(map(_LABEL_TYPES[self.target.label_type], self.target.classes))
        return np.array(labels, object if self.target.label_type == "str" else None)

    def predict(self, data: Any) -> np.ndarray:
        """A label or a number for each row."""
        return self._decided(self.predict_encoded(self._read_whole(data)), self.classes)

    def predict_proba(self, data: Any) -> np.ndarray:
        if not self.target.classes:
            raise InputError(f"This model predicts the number {self.target.name!r}, so it has no probabilities.")
        return self.predict_encoded(self._read_whole(data))

    def predict_frame(self, data: Any, keep: Sequence[str] = (), encoding: str | None = None) -> pd.DataFrame:
        """What `automl predict` writes. A listed image that cannot be read has an empty prediction."""
        inputs = self._read(data, encoding)
        kept = inputs.table.frame[list(dict.fromkeys(inputs.table.column(name, "Check --keep.") for name in keep))]
        predictions = self.predict_encoded(inputs.encoded)
        columns = {"prediction": self._decided(predictions, np.array(self.target.classes, object))}
        columns |= {f"probability_{label}": predictions[:, i] for i, label in enumerate(self.target.classes)}
        predicted = pd.DataFrame(columns, index=np.flatnonzero(inputs.readable)).reindex(kept.index)
        if inputs.paths is not None:
            kept = pd.concat([pd.DataFrame({"path": inputs.paths}), kept.drop(columns="path", errors="ignore")], axis=1)
        return pd.concat([kept.rename(columns={name: f"input_{name}" for name in columns}), predicted], axis=1)

    def evaluate(self, data: Any, encoding: str | None = None) -> Scores:
        """Score labelled data: a table with the target column, or a folder per class."""
        inputs, target = self._read(data, encoding), self.target
        if inputs.folder_labels is not None and target.classes:
            labels = np.array(inputs.folder_labels, object)
            answers = Answers(labels, labels != "", target)
        else:
            name = inputs.table.column(target.name, "Scoring needs the answers.")
            answers = read_answers(inputs.table, name, target)
            answers = answers._replace(present=answers.present & ~footer_rows(inputs.table, name, answers))
        answers = answers.rows(inputs.readable)
        present = answers.present
        if not present.any():
            raise InputError(f"{inputs.table.name} has no answers. Give a target column, or a folder for each class.")
        if not present.all():
            self.on_note(f"Left out {(~present).sum():,} rows that have no {target.name!r} or hold totals.")
        codes = encode_answers(target, answers.rows(present))
        unseen = ~target.knows(codes)
        if unseen.any():
            examples = some(pd.unique(answers.values[present][unseen]))
            finding = f"{unseen.sum():,} rows have classes that the model never saw ({examples})"
            if unseen.mean() > 0.5:
                raise InputError(f"{finding}. It knows {some(target.classes, 8)}: write the labels as those.")
            self.on_note(f"{finding}, and count as errors.")
        return evaluate(self.metric, codes, self.predict_encoded(inputs.encoded[present]), target, self.threshold)

    def predict_encoded(self, encoded: np.ndarray) -> np.ndarray:
        """Probabilities or numbers for rows that are already encoded."""
        size = max(1, min(2048, _BATCH_VALUES // math.prod(encoded.shape[1:])))
        outputs = np.zeros((len(encoded), self.target.outputs), np.float32)
        for start in range(0, len(encoded), size):
            outputs[start : start + size] = self.outputs(np.asarray(encoded[start : start + size], np.float32))
        return predictions_of(outputs, self.target)

    def outputs(self, batch: Any) -> Any:
        """The weighted sum of the models' outputs, each averaged over its folds. Works on tensors too."""

        def of(model: keras.Model) -> Any:
            if not is_stacked(model):
                return model(batch, training=False)
            copies = keras.ops.repeat(keras.ops.expand_dims(batch, 1), model.inputs[0].shape[1], axis=1)
            return keras.ops.mean(model(copies, training=False), axis=1)

        return sum(weight * of(model) for model, weight in zip(self.models, self.weights, strict=True))

    def _read(self, data: Any, encoding: str | None = None) -> NewInput:
        given = Path(data).expanduser() if isinstance(data, str | Path) else data
        inputs = INPUTS[self.encoding.kind].read_new(self.encoding, given, encoding)
        for note in inputs.notes:
            self.on_note(note)
        return inputs

    def _read_whole(self, data: Any) -> np.ndarray:
        inputs = self._read(data)
        if not inputs.readable.all():
            raise InputError(f"{inputs.notes[0]} Remove them, or use predict_frame, which leaves their rows empty.")
        return inputs.encoded

    def _decided(self, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return labels[decide(predictions, self.target, self.threshold)] if len(labels) else predictions
