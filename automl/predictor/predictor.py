"""The final model: raw input in, labels or numbers out."""

import functools
import io
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, Unpack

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
from automl.paths import given_path
from automl.predictor.guidance.drift import Part
from automl.predictor.guidance.guide import Guide
from automl.predictor.judging import evaluation, subgroups
from automl.predictor.network import Network
from automl.predictor.outputs import Outputs
from automl.scoring import decisions
from automl.scoring.tasks import predictions_of
from automl.spec.definition import Provenance
from automl.spec.encoding import Encoding, Target
from automl.spec.guidance import Guidance
from automl.spec.notes import in_full
from automl.spec.result import Drift, Scores

if TYPE_CHECKING:
    import keras


def _warn(note: str) -> None:
    warnings.warn(note, stacklevel=2)


class Options(TypedDict, total=False):
    interval: float | None
    explain: int | None
    decide: str | None


class Answered(NamedTuple):
    predictions: list[dict[str, Any]]  # for each row, the columns of `automl predict`
    notes: list[str]


@dataclass(frozen=True)
class Predictor:
    """Takes a DataFrame, an array, a path, a dict or a list of dicts.

    `interval`, `explain` and `decide` are the options of `automl predict`.
    """

    encoding: Encoding
    target: Target
    metric: str
    network: Network
    threshold: float | None = None
    provenance: Provenance = field(default_factory=Provenance)
    guidance: Guidance = field(default_factory=Guidance, repr=False)
    own_data: Callable[[], evaluation.OwnData] | None = field(default=None, repr=False)  # only a study's has it
    recover: Callable[[], Guidance] | None = field(default=None, repr=False)  # where a study has stored no guidance
    on_note: Callable[[str], None] = field(default=_warn, repr=False)  # hears how input differs from training

    @property
    def models(self) -> tuple[keras.Model, ...]:
        """An export loads them, and TensorFlow, only when asked."""
        return self.network.models

    @property
    def classes(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        return self.target.labels

    @property
    def usual(self) -> np.ndarray:
        """The prediction, or the probability of each class, from which the effects of `explain` start."""
        return self._guide.usual

    @property
    def ranked_by(self) -> str:
        """The column of `predict_frame` that `--rank` sorts by."""
        if len(self.target.classes) > 2:
            raise InputError("Ranking needs two classes or a number. Sort by one of the probability columns instead.")
        return "prediction" if self.target.positive is None else f"probability_{self.target.positive_label}"

    def threshold_for(self, decide: str | None) -> float | None:
        """The probability from which a rule such as `cost=5` calls the positive class. Without one, the model's own."""
        return self.threshold if decide is None else self._guide.threshold(decide)

    def predict(self, data: Any, *, decide: str | None = None) -> np.ndarray:
        """A label or a number for each row. A file's blank row gets None or NaN."""
        threshold, predictions = self.threshold_for(decide), self._predictions(data)
        if not self.target.classes:
            return predictions
        labels = self.classes[decisions.decide(predictions, self.target, threshold)]
        is_blank = np.isnan(predictions[:, 0])
        return np.where(is_blank, np.array(None), labels) if is_blank.any() else labels

    def predict_proba(self, data: Any) -> np.ndarray:
        if not self.target.classes:
            raise InputError(f"This model predicts the number {self.target.name!r}, so it has no probabilities.")
        return self._predictions(data)

    def predict_frame(
        self, data: Any, keep: Sequence[str] = (), encoding: str | None = None, **options: Unpack[Options]
    ) -> pd.DataFrame:
        """What `automl predict` writes. A blank row, or a listed image that cannot be read, has an empty prediction."""
        return pd.concat(self.predict_frames(data, keep, encoding, **options), ignore_index=True)

    def predict_frames(
        self, data: Any, keep: Sequence[str] = (), encoding: str | None = None, **options: Unpack[Options]
    ) -> Iterator[pd.DataFrame]:
        """The same in parts, so that a file of any length fits in memory. Notes and some errors follow the last."""
        outputs, keep = self._outputs(True, **options), _names(keep)
        if (rows := rows_in(data)) is not None:
            yield pd.DataFrame(self._of_dicts(rows, keep, outputs, self._note))
            return
        for inputs, encoded in self._watched(data, encoding):
            yield self._frame(inputs, encoded, keep, outputs)

    def answer(self, data: Row | Sequence[Row], keep: Sequence[str] = (), **options: Unpack[Options]) -> Answered:
        """What `automl serve` answers."""
        if (rows := rows_in(data)) is None:
            raise InputError(f"answer takes a dict or a list of them, not a {type(data).__name__}. Use predict_frame.")
        notes: list[str] = []
        columns = self._of_dicts(rows, _names(keep), self._outputs(False, **options), notes.append)
        return Answered([dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)], notes)

    def evaluate(
        self, data: Any, encoding: str | None = None, *, by: str | None = None, decide: str | None = None
    ) -> Scores:
        """Score labelled data: a table with the target column, or a folder per class. `by` names the subgroups."""
        threshold, judged = self.threshold_for(decide), self.judged(data, encoding)
        scores = judged.scores(self.metric, threshold)
        return scores if by is None else scores.replace(by=subgroups.scores(judged, by, self.metric, threshold))

    def drift(self, data: Any, encoding: str | None = None) -> Drift:
        """How each column and the predictions have moved since training. It needs no answers."""
        parts = self._read(data, encoding, in_parts=True)
        return self._guide.drift(Part.of(part, _complete(part), self.encoding, self.target) for part in parts)

    def judged(self, data: Any, encoding: str | None = None) -> evaluation.Judged:
        """The labelled rows, with their predictions."""
        (inputs,) = self._read(data, encoding, in_parts=False)
        answers, codes = evaluation.labelled(inputs, self.target, self._note)
        present = answers.present
        keys = [key._replace(hashes=key.hashes[present]) for key in INPUTS[self.encoding.kind].keys(inputs.encoded)]
        places = np.flatnonzero(inputs.encoded.readable)[present]
        table = inputs.table.rows(places)
        units = evaluation.units_of(table, answers.values[present], keys, self.provenance, self._note)
        own = self.own_data() if self.own_data else None
        keys.append(key_of(answers.values[present]))
        if warning := evaluation.flattery(_as_path(data), inputs, keys, self.provenance, own):
            self._note(warning)
        predictions, weights = self.predict_encoded(_complete(inputs)[present]), answers.rows(present).weights
        return evaluation.Judged(self.target, table, places, codes, predictions, units, weights)

    def predict_encoded(self, encoded: Inputs) -> np.ndarray:
        """Probabilities or numbers for rows that are already encoded."""
        outputs = self.network.outputs(encoded) if len(encoded) else np.zeros((0, self.target.outputs))
        return predictions_of(outputs, self.target)

    @functools.cached_property
    def _read_dicts(self) -> DictReader:
        return INPUTS[self.encoding.kind].dict_reader(self.encoding)

    @functools.cached_property
    def _guide(self) -> Guide:
        return Guide(self.guidance, self.recover, self.encoding, self.target, self.predict_encoded)

    def _outputs(
        self, as_text: bool, interval: float | None = None, explain: int | None = None, decide: str | None = None
    ) -> Outputs:
        return Outputs(self.target, self._guide, self.threshold_for(decide), interval, explain, as_text)

    def _read(self, data: Any, encoding: str | None, in_parts: bool) -> Iterator[NewInput]:
        read_new = INPUTS[self.encoding.kind].read_new
        if (rows := rows_in(data)) is not None:
            data = pd.DataFrame(rows)
        if not isinstance(data, io.BufferedIOBase):
            yield from read_new(self.encoding, Asked(_as_path(data), encoding, in_parts, self._note))
            return
        with tempfile.TemporaryDirectory() as folder:  # a file is read more than once
            path = Path(folder, "The input")
            with path.open("wb") as file:
                shutil.copyfileobj(data, file)
            yield from read_new(self.encoding, Asked(path, encoding, in_parts, self._note, Path()))

    def _watched(self, data: Any, encoding: str | None) -> Iterator[tuple[NewInput, Inputs]]:
        """Each part with its encoded rows. After the last come notes on the columns that have moved and matter."""
        counter = self._guide.counter()
        for inputs in self._read(data, encoding, in_parts=True):
            encoded = _complete(inputs)
            if counter:
                counter.add(Part.of(inputs, encoded, self.encoding, self.target))
            yield inputs, encoded
        for shift in self._guide.worth_mentioning(counter) if counter else ():
            self._note(f"The column {shift.column!r} has moved since training ({shift.change}). See automl drift.")

    def _note(self, note: str) -> None:
        self.on_note(in_full(note))

    def _predictions(self, data: Any) -> np.ndarray:
        """NaN for a blank row."""
        if (rows := rows_in(data)) is not None:
            return self.predict_encoded(self._read_dicts(rows, self._note))
        parts = []
        for inputs, encoded in self._watched(data, None):
            readable, predictions = inputs.encoded.readable, self.predict_encoded(encoded)
            if inputs.paths and (broken := [inputs.paths[row] for row in np.flatnonzero(~readable)]):
                raise InputError(
                    f"{some(broken)} cannot be read. Remove them, or use predict_frame, which leaves their rows empty."
                )
            parts.append(np.full((len(readable), *predictions.shape[1:]), np.nan))
            parts[-1][readable] = predictions
        return np.concatenate(parts)

    def _frame(self, inputs: NewInput, encoded: Inputs, keep: Sequence[str], outputs: Outputs) -> pd.DataFrame:
        table, rows = inputs.table, np.flatnonzero(inputs.encoded.readable)
        kept = table.frame[list(dict.fromkeys(table.column(name, "Check --keep.") for name in keep))]

        def cells() -> list[list[Any]]:
            return [table.frame[table.find(column.name)].iloc[rows].tolist() for column in self.encoding.columns]

        columns = outputs.of(encoded, self.predict_encoded(encoded), cells)
        predicted = pd.DataFrame(columns, index=rows).reindex(kept.index)
        if inputs.paths is not None:
            kept = pd.concat([pd.DataFrame({"path": inputs.paths}), kept.drop(columns="path", errors="ignore")], axis=1)
        return pd.concat([kept.rename(columns={name: f"input_{name}" for name in columns}), predicted], axis=1)

    def _of_dicts(
        self, rows: Sequence[Row], keep: Sequence[str], outputs: Outputs, on_note: Callable[[str], None]
    ) -> dict[str, list[Any]]:
        encoded = self._read_dicts(rows, on_note)
        columns = outputs.of(
            encoded, self.predict_encoded(encoded), lambda: columns_of(rows, [c.name for c in self.encoding.columns])
        )
        names = list({folded(name): name for name in keep}.values())
        cells = zip(names, columns_of(rows, names), strict=True)
        kept = {f"input_{name}" if name in columns else name: own for name, own in cells}
        return kept | {name: values.tolist() for name, values in columns.items()}


def _complete(inputs: NewInput) -> Inputs:
    """Nothing of new input is kept on disk, so its vectors are computed each time."""
    return embedded(inputs.encoded.inputs, inputs.encoded.contents)


def _names(given: Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def _as_path(data: Any) -> Any:
    return given_path(data) if isinstance(data, str | Path) else data
