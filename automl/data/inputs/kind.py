"""What a kind of input is made of."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from automl.data.examples import Examples
from automl.data.read.raw import Raw
from automl.data.read.table import Table
from automl.data.split.places import Split
from automl.spec.definition import Fingerprint
from automl.spec.encoding import Encoding
from automl.spec.recipe import Shape
from automl.spec.settings import Settings

Values = Any  # all rows of one source, as the kind has read them
Own = Any  # the kind's own sort of `Encoding`


class Fitted(NamedTuple):
    encoding: Encoding
    values: Values  # so that nothing is read twice
    dropped: dict[str, str] = {}
    notes: Sequence[str] = ()


class Encoded(NamedTuple):
    """Some rows of one source."""

    inputs: np.ndarray  # of the readable ones
    readable: np.ndarray  # bool, for each of `rows`
    values: Values
    rows: np.ndarray
    notes: Sequence[str] = ()


class NewInput(NamedTuple):
    """What a finished model is asked about."""

    encoded: np.ndarray  # of the readable rows
    readable: np.ndarray  # bool, for each row of the table
    table: Table
    notes: Sequence[str] = ()
    paths: list[str] | None = None
    folder_labels: list[str] | None = None


class Input(NamedTuple):
    """`fit` and `refit` guess. The rest replay an encoding."""

    fit: Callable[[Examples, Split, Settings], Fitted]
    refit: Callable[[Own, Sequence[Values], Settings], Encoding]  # the same columns or size, on newer data
    read: Callable[[Own, Raw], Values]
    compare: Callable[[Own, Raw, Values], list[str]]  # notes on how it differs from the training rows
    encode: Callable[[Own, Values, np.ndarray], Encoded]
    shape: Callable[[Own, np.ndarray, np.ndarray, int, int], Shape]  # from inputs, their folds, outputs and members
    fingerprint: Callable[[Encoded, Encoded], Fingerprint]  # of the training and the test rows
    repeated: Callable[[np.ndarray, np.ndarray], np.ndarray]  # which test inputs stand among the training inputs
    read_new: Callable[[Own, Any, str | None], NewInput]  # a path or an object, and a text encoding
    made_up: Callable[[Own], np.ndarray]  # a few encoded inputs, to try a model without any data
