"""What was learned from the training rows in order to turn raw input into numbers, and back into labels."""

from typing import Literal

from automl.spec.choices import Task
from automl.spec.frozen import Frozen
from automl.spec.options import Cut

Kind = Literal["number", "category", "date", "text"]


class Scale(Frozen):
    """A number becomes `(x - center) / spread`. `low` and `high` are the range of the training rows."""

    center: float
    spread: float
    low: float
    high: float


class Column(Frozen):
    name: str
    kind: Kind
    scales: dict[str, Scale] = {}  # by part: "value", a date's "weekday", a text's "length"
    whole_numbers: dict[str, tuple[float, ...]] = {}  # the parts that count as categories too
    marks_missing: bool = False
    levels: tuple[str, ...] = ()  # a category's values; "" is the missing one
    open_ended: bool = False  # many training values were too rare to be levels, so new ones are expected
    words: tuple[str, ...] = ()
    decimal: str | None = None  # as the training file wrote it, for a later file that leaves it open
    day_first: bool | None = None  # likewise
    unit: str | None = None  # that followed every number


class TableEncoding(Frozen):
    columns: tuple[Column, ...]
    smooth_clip: bool = True
    width: int  # of the table without its target, which an array without names must match


class ImageEncoding(Frozen):
    height: int
    width: int
    channels: int
    path_column: str | None = None
    white: float | None = 255.0  # the brightest value; None after training on arrays that no file can stand for


class Target(Frozen):
    name: str
    task: Task
    classes: tuple[str, ...] = ()
    label_type: Literal["str", "int", "float", "bool"] = "str"
    positive: int | None = None  # an index into `classes`, when there are two
    shares: tuple[float, ...] = ()  # of the classes in the training rows
    cut: Cut | None = None
    mean: float = 0.0
    spread: float = 1.0
    never_negative: bool = False

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1
