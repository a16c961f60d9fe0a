"""What a network is built from: a recipe (the hyperparameters) and the shape of the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from automl.spec.choices import NetworkInput
from automl.spec.frozen import Frozen

Params = dict[str, Any]
Recipes = list[tuple[float, Params]]  # each with its length, in usual runs

# A parameter of each layer or block, and the parameter that counts them.
REPEATED = {"width": "depth", "activation": "depth", "filters": "blocks"}
# Whether to use one representation of a column: `ngrams_0` for the first of `Shape.bags`, and so on.
PER_COLUMN = ("ngrams", "pretrained")
LINKED_LOSSES = ("squared", "huber", "absolute")  # those that take either link. The others need the log


@dataclass(frozen=True)
class Recipe:
    """One trial's hyperparameters. A default means "off", and stands for a parameter outside the space."""

    width: tuple[int, ...] = ()  # one for each hidden dense layer
    activation: tuple[str, ...] = ()
    dropout: float = 0.0
    connection: str = "plain"  # of a table's hidden layers

    filters: tuple[int, ...] = ()  # one for each convolution block
    convolutions: int = 1  # in each block after the first
    kernel_size: int = 3
    padding: str = "same"
    pooling: str = "max"
    batch_norm: bool = False  # after each convolution
    dense_norm: bool = False  # the same, in the dense layers that follow them

    embedding: str = "none"  # of a table's numbers
    frequency: float = 0.1
    bins: int = 16
    input_dropout: float = 0.0
    noise: float = 0.0  # on its numbers, in interquartile ranges
    integer_categories: bool = False  # whether a column such as the hour counts as a category too

    without_ngrams: frozenset[int] = frozenset()  # the entries of `Shape.bags` that are left out
    without_pretrained: frozenset[int] = frozenset()  # and of `Shape.vectors`
    word_pairs: bool = True
    ngram_size: int = 16  # of the vector that a row's terms add up to, before a hidden layer
    ngram_scale: float = 1.0  # of that vector. A lower one learns from terms more slowly than from other columns
    ngram_dropout: float = 0.0
    pretrained_scale: float = 1.0  # likewise
    views: int = 1  # of an image, among which training draws and over which prediction averages

    loss: str = "squared"  # where the target is a number
    link: str = "identity"
    penalty: float = 0.0  # on the squares of the kernels
    sparsity: float = 0.0  # on each feature's weights as a whole, which mutes useless ones

    optimizer: str = "adam"
    learning_rate: float = 1e-3
    schedule: str = "constant"
    beta_2: float = 0.999
    weight_decay: float = 0.0
    averaging: float = 0.0  # the share of the steps so far over which weights are averaged
    batch_size: int = 32
    epochs: int = 1
    label_smoothing: float = 0.0

    shift: int = 0  # pixels
    rotation: float = 0.0  # degrees
    bend: float = 0.0  # the share of a side by which parts of an image move
    flip: bool = False

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> Recipe:
        """The recipe that a trial's parameters describe. Tied layers have only the first one's value."""
        values = {field.name: params[field.name] for field in fields(cls) if field.name in params}
        for name, count in REPEATED.items():
            if f"{name}_0" in params and count in params:
                first = params[f"{name}_0"]
                values[name] = tuple(params.get(f"{name}_{i}", first) for i in range(params[count]))
        for name in PER_COLUMN:
            off = [key for key, is_used in params.items() if key.startswith(f"{name}_") and is_used is False]
            values[f"without_{name}"] = frozenset(int(key.removeprefix(f"{name}_")) for key in off)
        if values.get("batch_size") == 1:  # a single row would be normalised to 0
            values["dense_norm"] = False
        return cls(**values)

    @property
    def has_log_link(self) -> bool:
        return self.link == "log" or self.loss not in LINKED_LOSSES

    def architecture(self) -> str:
        """For example `conv32-conv64-128relu`."""
        blocks = [f"conv{filters}" for filters in self.filters]
        layers = [f"{width}{name}" for width, name in zip(self.width, self.activation, strict=True)]
        return "-".join(blocks + layers) or "linear"


class Bag(Frozen):
    """One column's terms. Those of all columns are numbered in a row."""

    size: int
    entries: float  # in a row, on average
    pairs: int = 0  # the last so many terms are pairs of words
    code: int | None = None  # the entry of `levels` that it stands in for
    is_optional: bool = False  # whether the search may leave it out


class Vectors(Frozen):
    """One column's features from an encoder. They follow a row's codes, view after view."""

    size: int
    views: int = 1
    is_optional: bool = False


class Shape(Frozen):
    """What a network needs to know about its data.

    `numbers`, `flags` and `levels` describe an encoded table row, as its `Layout` has them.
    """

    kind: NetworkInput
    inputs: tuple[int, ...]
    outputs: int
    members: int = 1  # networks that train side by side, one for each fold

    numbers: int = 0
    flags: int = 0
    levels: tuple[int, ...] = ()
    integer_codes: tuple[int, ...] = ()  # the entries of `levels` that repeat a number as a category
    vectors: tuple[Vectors, ...] = ()
    bags: tuple[Bag, ...] = ()

    pixel_mean: float = 0.0
    pixel_spread: float = 1.0

    @property
    def code_positions(self) -> range:
        """Where a row has the code for each entry of `levels`."""
        return range(self.numbers + self.flags, self.numbers + self.flags + len(self.levels))

    @property
    def is_all_contents(self) -> bool:
        """Whether there is little besides bags and vectors: no code, and no number but a text's length."""
        return bool(self.bags or self.vectors) and not self.levels and self.numbers <= len(self.bags)

    def optional(self, name: str) -> list[int]:
        """The columns that have a parameter of this name in `PER_COLUMN`."""
        entries: Sequence[Bag | Vectors] = self.bags if name == "ngrams" else self.vectors
        return [index for index, entry in enumerate(entries) if entry.is_optional]
