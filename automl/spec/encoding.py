"""What was learned from the training rows in order to turn raw input into numbers, and back into labels."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

import numpy as np

from automl.spec.choices import InputName, TaskName
from automl.spec.contents import Embedding, Encoder, Vocabulary
from automl.spec.frozen import Frozen
from automl.spec.settings import Cut

LabelType = Literal["str", "int", "float", "bool"]
_LABEL_TYPES: dict[str, Callable[[str], Any]] = {"str": str, "int": int, "float": float, "bool": lambda x: x == "True"}


class Scale(Frozen):
    """A number becomes `(x - center) / spread`. `low` and `high` enclose the training rows."""

    center: float
    spread: float
    low: float
    high: float


class Column(Frozen):
    """One column of a table. Each kind fills the fields that it needs."""

    name: str
    kind: str  # a key of `data.columns.KINDS`

    # How the training file spelled it, for a later file that leaves that open.
    decimal: str | None = None
    day_first: bool | None = None
    unit: str | None = None  # that followed every number, or how a duration such as 5:30 is meant
    placeholders: tuple[float, ...] | None = ()  # dates that stand for "none". None until they are looked for

    # What the network gets. `Layout` gives each of these its place.
    scales: dict[str, Scale] = {}  # by part: "value", a date's "weekday", a text's "length"
    marks_missing: bool = False
    words: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()  # a category's values; "" is the missing one
    whole_numbers: dict[str, tuple[float, ...]] = {}  # the parts that count as categories too
    vocabulary: Vocabulary | None = None
    embedding: Embedding | None = None

    open_ended: bool = False  # many training values were too rare to be levels, so new ones are expected

    @property
    def holds_images(self) -> bool:
        return bool(self.embedding and self.embedding.is_of_images)


class TableEncoding(Frozen):
    kind: ClassVar[InputName] = "rows"

    columns: tuple[Column, ...]
    smooth_clip: bool = True
    width: int  # of the table without its target, which an array without names must match

    @property
    def description(self) -> str:
        """Empty, since the columns are listed one by one."""
        return ""

    @property
    def embeddings(self) -> list[Embedding]:
        return [column.embedding for column in self.columns if column.embedding]

    @property
    def encoders(self) -> list[Encoder]:
        return list(dict.fromkeys(embedding.encoder for embedding in self.embeddings if embedding.encoder))


class ImageEncoding(Frozen):
    """With an `embedding` the network gets that, and the size is of the thumbnails by which images are recognised."""

    columns: ClassVar[tuple[Column, ...]] = ()

    height: int
    width: int
    channels: int
    path_column: str | None = None
    white: float | None = 255.0  # the brightest value; None after training on arrays that no file can stand for
    deep_range: tuple[float, float] | None = None  # black and white, in files of more than 8 bits
    embedding: Embedding | None = None

    @property
    def kind(self) -> InputName:
        return "features" if self.embedding else "pixels"

    @property
    def embeddings(self) -> list[Embedding]:
        return [self.embedding] if self.embedding else []

    @property
    def encoders(self) -> list[Encoder]:
        return [embedding.encoder for embedding in self.embeddings if embedding.encoder]

    @property
    def description(self) -> str:
        if self.embedding:
            return f"Images become {self.embedding.description}."
        colour = {1: "grey", 3: "colour"}.get(self.channels, f"{self.channels} channels")
        return f"Images are {self.width} x {self.height}, {colour}."


Encoding = TableEncoding | ImageEncoding


class Target(Frozen):
    name: str
    task: TaskName
    decimal: str | None = None  # as the training file spelled its numbers
    weight: str | None = None  # the column that says how much each row counts

    classes: tuple[str, ...] = ()
    label_type: LabelType = "str"
    positive: int | None = None  # an index into `classes`, when there are two
    shares: tuple[float, ...] = ()  # of the classes in the training rows
    cut: Cut | None = None

    mean: float = 0.0
    median: float | None = None  # which version 1 did not store
    spread: float = 1.0
    never_negative: bool = False
    always_positive: bool = False

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1

    @property
    def labels(self) -> np.ndarray:
        """The classes, in the type that they were given in."""
        labels = list(map(_LABEL_TYPES[self.label_type], self.classes))
        return np.array(labels, object if self.label_type == "str" else None)

    @property
    def positive_label(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    def knows(self, answers: np.ndarray) -> np.ndarray:
        """Which of an array of encoded answers can be predicted: all but classes that training never saw."""
        return answers < len(self.classes) if self.classes else np.ones(len(answers), bool)
