"""Data that is ready to train on. Workers get the `Dataset`; only the final scoring sees the `TestSet`."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from automl.data.bags.rows import Inputs, from_arrays, to_arrays
from automl.data.encoders.contents import Contents, embedded
from automl.data.encoders.kept import OnProgress, kept_vectors
from automl.data.seen import Seen
from automl.data.split.places import TRAIN_ONLY, Split
from automl.scoring.decisions import Weights, of_rows
from automl.spec.definition import DataDefinition
from automl.spec.encoding import Encoding, Target
from automl.spec.frozen import Frozen
from automl.spec.recipe import Shape


@dataclass(frozen=True)
class Dataset:
    inputs: Inputs  # (rows, *shape.inputs); image files are mapped from disk
    answers: np.ndarray  # class indices, or numbers in the target's own unit
    folds: np.ndarray  # the fold in which each row validates, or TRAIN_ONLY
    shape: Shape
    target: Target
    weights: Weights = None
    units: np.ndarray | None = None  # rows with one code are not independent

    @classmethod
    def without_validation(
        cls, inputs: Inputs, answers: np.ndarray, shape: Shape, target: Target, weights: Weights
    ) -> Dataset:
        return cls(inputs, answers, np.full(len(answers), TRAIN_ONLY), shape, target, weights)

    @cached_property
    def training_rows(self) -> list[np.ndarray]:
        """For each member, the rows that it learns from."""
        return [np.flatnonzero(self.folds != fold).astype(np.int32) for fold in range(self.shape.members)]

    @cached_property
    def validation_rows(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.folds == fold).astype(np.int32) for fold in range(self.shape.members)]

    @cached_property
    def validated(self) -> np.ndarray:
        """The rows in the order of the validation predictions: fold after fold."""
        return np.concatenate(self.validation_rows)

    @cached_property
    def validation_answers(self) -> np.ndarray:
        return self.answers[self.validated]

    @cached_property
    def validation_weights(self) -> Weights:
        return of_rows(self.weights, self.validated)

    @property
    def rows_per_epoch(self) -> int:
        return max(len(rows) for rows in self.training_rows)


@dataclass(frozen=True)
class TestSet:
    __test__ = False  # tells pytest that this is no test class

    inputs: Inputs
    answers: np.ndarray
    units: np.ndarray | None = None  # rows with one code are not independent
    repeated: np.ndarray | None = None  # copies of training rows
    weights: Weights = None


class AllRows(NamedTuple):
    """Rows to train a chosen model on once more, with an encoding of their own."""

    encoding: Encoding
    dataset: Dataset
    contents: Sequence[Contents] = ()  # whose vectors its inputs still lack


class Originals(NamedTuple):
    """What the report shows of the data itself."""

    row_numbers: np.ndarray  # of the test rows in their file, from 1
    images: Sequence[Path | np.ndarray | None]  # of the test rows, if there are any
    texts: Mapping[str, pd.Categorical]  # of the training rows, for each column of strings that has a bag
    training_places: np.ndarray  # of the training rows in their file, from 0


class _AllRowsHeader(Frozen):
    encoding: Encoding
    target: Target
    shape: Shape


@dataclass(frozen=True)
class Prepared:
    """Encoders are slow, so their vectors are left out until `embedded` is called."""

    definition: DataDefinition
    dataset: Dataset
    test: TestSet
    all_rows: AllRows | None = None  # after a split by time: those of the data, and none of separate test data
    # These are None when the arrays came from the store.
    split: Split | None = None
    seen: Callable[[], Seen] | None = None
    originals: Callable[[], Originals] | None = None
    notes: tuple[str, ...] | None = None  # of a new study, with the quotes that its definition leaves out
    remedy: dict[str, int] | None = None  # the options that a new study needs to have the encoders that this one lacks
    contents: Sequence[Contents] = ()
    test_contents: Sequence[Contents] = ()

    def embedded(self, on_progress: OnProgress = lambda share: None) -> Prepared:
        if not self.contents:
            return self

        count, rows = len(self.contents), self.all_rows
        vectors = kept_vectors([*self.contents, *self.test_contents], on_progress)
        dataset = replace(self.dataset, inputs=embedded(self.dataset.inputs, self.contents, vectors[:count]))
        test = replace(self.test, inputs=embedded(self.test.inputs, self.test_contents, vectors[count:]))
        return replace(
            self, dataset=dataset, test=test, all_rows=rows and with_vectors(rows), contents=(), test_contents=()
        )

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {
            name: getattr(self.dataset, name) for name in ("answers", "folds", "weights", "units")
        }
        arrays.update({f"test_{name}": value for name, value in vars(self.test).items()})
        arrays.update(**to_arrays(self.dataset.inputs, "inputs"), **to_arrays(self.test.inputs, "test_inputs"))
        if self.all_rows:
            encoding, rows, _ = self.all_rows
            header = _AllRowsHeader(encoding=encoding, target=rows.target, shape=rows.shape).model_dump_json()
            arrays.update(to_arrays(rows.inputs, "all_inputs"), all_header=np.array(header.encode()))
            arrays.update(all_answers=rows.answers, all_weights=rows.weights)
        file = io.BytesIO()
        np.savez_compressed(file, **{name: value for name, value in arrays.items() if value is not None})
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, definition: DataDefinition) -> Prepared:
        arrays, all_rows = np.load(io.BytesIO(content), allow_pickle=False), None
        inputs = from_arrays(arrays, "inputs")
        about_rows = arrays.get("weights"), arrays.get("units")
        dataset = Dataset(inputs, arrays["answers"], arrays["folds"], definition.shape, definition.target, *about_rows)
        about_test = (arrays.get(f"test_{name}") for name in ("answers", "units", "repeated", "weights"))
        test = TestSet(from_arrays(arrays, "test_inputs"), *about_test)
        if "all_header" in arrays:
            header, inputs = (
                _AllRowsHeader.model_validate_json(arrays["all_header"].item()),
                from_arrays(arrays, "all_inputs"),
            )
            rows = Dataset.without_validation(
                inputs, arrays["all_answers"], header.shape, header.target, arrays.get("all_weights")
            )
            all_rows = AllRows(header.encoding, rows)
        return cls(definition, dataset, test, all_rows)


def with_vectors(rows: AllRows) -> AllRows:
    inputs = embedded(rows.dataset.inputs, rows.contents, kept_vectors(rows.contents, lambda share: None))
    return AllRows(rows.encoding, replace(rows.dataset, inputs=inputs))
