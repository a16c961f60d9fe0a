"""Data that is ready to train on. Workers get the `Dataset`; only the final scoring sees the `TestSet`."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from automl.data.seen import Seen
from automl.data.split.places import TRAIN_ONLY, Split
from automl.spec.definition import DataDefinition
from automl.spec.encoding import Encoding, Target
from automl.spec.frozen import Frozen
from automl.spec.recipe import Shape


@dataclass(frozen=True)
class Dataset:
    inputs: np.ndarray  # (rows, *shape.inputs); image files are mapped from disk
    answers: np.ndarray  # class indices, or numbers in the target's own unit
    folds: np.ndarray  # the fold in which each row validates, or TRAIN_ONLY
    shape: Shape
    target: Target

    @classmethod
    def without_validation(cls, inputs: np.ndarray, answers: np.ndarray, shape: Shape, target: Target) -> "Dataset":
        return cls(inputs, answers, np.full(len(answers), TRAIN_ONLY), shape, target)

    @cached_property
    def training_rows(self) -> list[np.ndarray]:
        """For each member, the rows that it learns from."""
        return [np.flatnonzero(self.folds != fold).astype(np.int32) for fold in range(self.shape.members)]

    @cached_property
    def validation_rows(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.folds == fold).astype(np.int32) for fold in range(self.shape.members)]

    @cached_property
    def validation_answers(self) -> np.ndarray:
        """In the order of the validation predictions: fold after fold."""
        return self.answers[np.concatenate(self.validation_rows)]

    @property
    def rows_per_epoch(self) -> int:
        return max(len(rows) for rows in self.training_rows)


@dataclass(frozen=True)
class TestSet:
    __test__ = False  # tells pytest that this is no test class

    inputs: np.ndarray
    answers: np.ndarray
    units: np.ndarray | None = None  # rows with one code are not independent
    repeated: np.ndarray | None = None  # copies of training rows


class AllRows(NamedTuple):
    """Rows to train a chosen model on once more, with an encoding of their own."""

    encoding: Encoding
    dataset: Dataset


class _AllRowsHeader(Frozen):
    encoding: Encoding
    target: Target
    shape: Shape


@dataclass(frozen=True)
class Prepared:
    definition: DataDefinition
    dataset: Dataset
    test: TestSet
    all_rows: AllRows | None = None  # after a split by time: those of the data, and none of separate test data
    # These are None when the arrays came from the store.
    split: Split | None = None
    seen: Callable[[], Seen] | None = None
    notes: tuple[str, ...] | None = None  # of a new study, with the quotes that its definition leaves out

    def to_bytes(self) -> bytes:
        arrays = {name: getattr(self.dataset, name) for name in ("inputs", "answers", "folds")}
        arrays.update({f"test_{name}": value for name, value in vars(self.test).items() if value is not None})
        if self.all_rows:
            encoding, rows = self.all_rows
            header = _AllRowsHeader(encoding=encoding, target=rows.target, shape=rows.shape).model_dump_json()
            arrays.update(all_header=np.array(header.encode()), all_inputs=rows.inputs, all_answers=rows.answers)
        file = io.BytesIO()
        np.savez_compressed(file, **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, definition: DataDefinition) -> "Prepared":
        arrays, all_rows = np.load(io.BytesIO(content), allow_pickle=False), None
        dataset = Dataset(arrays["inputs"], arrays["answers"], arrays["folds"], definition.shape, definition.target)
        test = TestSet(**{name.removeprefix("test_"): arrays[name] for name in arrays if name.startswith("test_")})
        if "all_header" in arrays:
            header = _AllRowsHeader.model_validate_json(arrays["all_header"].item())
            rows = Dataset.without_validation(arrays["all_inputs"], arrays["all_answers"], header.shape, header.target)
            all_rows = AllRows(header.encoding, rows)
        return cls(definition, dataset, test, all_rows)
