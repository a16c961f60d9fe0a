"""What a kind of input is made of."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from automl.data.bags.rows import Inputs
from automl.data.copies import Key
from automl.data.encoders.allowance import Allowance
from automl.data.encoders.contents import Contents
from automl.data.examples import Examples
from automl.data.read.dicts import Row
from automl.data.read.formats.files import Parts, read_table
from automl.data.read.raw import Raw
from automl.data.read.table import Table
from automl.data.split.choose import FindCopies
from automl.data.split.places import Split
from automl.spec.definition import Fingerprint, SplitRule
from automl.spec.encoding import Encoding
from automl.spec.recipe import Shape

Values = Any  # all rows of one source, as the kind has read them
Own = Any  # the kind's own sort of `Encoding`
DictReader = Callable[[Sequence[Row], Callable[[str], None]], Inputs]  # with the vectors. Its notes go to the second


class Fitted(NamedTuple):
    encoding: Encoding
    values: Values  # so that nothing is read twice
    dropped: dict[str, str] = {}
    notes: Sequence[str] = ()


class Encoded(NamedTuple):
    """Some rows of one source."""

    inputs: Inputs  # of the readable ones, and still without the vectors of `contents`
    readable: np.ndarray  # bool, for each of `rows`
    values: Values
    rows: np.ndarray
    notes: Sequence[str] = ()
    contents: Sequence[Contents] = ()
    images: Any = ()  # a path or an array for each readable one, as it came. None where a table's row has none


class NewInput(NamedTuple):
    """What a finished model is asked about, or a part of that."""

    encoded: Encoded  # a row that is blank, or whose image is broken, is not readable
    table: Table
    paths: list[str] | None = None
    folder_labels: list[str] | None = None


class Asked(NamedTuple):
    given: Any  # a path, or an object in memory
    text_encoding: str | None
    in_parts: bool  # so that memory stays bounded
    on_note: Callable[[str], None]  # called after the last part
    folder: Path | None = None  # from which listed paths start, if not from that of the file

    def tables(self, path: Path, lone_text: str | None = None) -> Iterator[Table]:
        encoding = self.text_encoding
        for table in Parts(path, encoding, lone_text) if self.in_parts else [read_table(path, encoding)]:
            yield replace(table, folder=self.folder or path.parent)


class Input(NamedTuple):
    """`copies`, `fit` and `refit` guess. The rest replay an encoding."""

    copies: FindCopies
    fit: Callable[[Examples, SplitRule, Split, Allowance], Fitted]
    refit: Callable[[Own, Sequence[Values]], Encoding]  # the same columns or size, on other rows
    read: Callable[[Own, Raw], Values]
    compare: Callable[[Own, Raw, Values], list[str]]  # notes on how it differs from the training rows
    encode: Callable[[Own, Values, np.ndarray], Encoded]
    shape: Callable[[Own, Inputs, np.ndarray, int, int], Shape]  # from inputs, their folds, outputs and members
    fingerprint: Callable[[Encoded, Encoded], Fingerprint]  # of the training and the test rows
    keys: Callable[[Encoded], Iterable[Key]]  # of the readable rows
    read_new: Callable[[Own, Asked], Iterator[NewInput]]
    dict_reader: Callable[[Own], DictReader]
    made_up: Callable[[Own], Inputs]  # a few encoded inputs, to try a model without any data
    texts: Callable[[Encoded], dict[str, pd.Categorical]] = lambda encoded: {}  # of the columns that have n-grams
