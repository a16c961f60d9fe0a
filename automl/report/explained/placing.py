"""Put chosen values into one column of encoded rows."""

import numpy as np

from automl.data.bags.rows import Inputs, dense_of, inputs_of, with_terms
from automl.data.columns.kind import Read, Values
from automl.data.encoders.contents import embedded
from automl.data.inputs import rows
from automl.spec.encoding import Column, TableEncoding
from automl.spec.layout import Layout


def encoded_alone(encoding: TableEncoding, column: Column, values: Values) -> Inputs:
    """As the only column of a table."""
    encoded = rows.encode(encoding.replace(columns=(column,)), [Read(column, values)], np.arange(len(values)))
    return embedded(encoded.inputs, encoded.contents)


def placed(inputs: Inputs, alone: Inputs, encoding: TableEncoding, column: Column, positions: slice) -> Inputs:
    """The rows with those values in place of their own. Of its numbers, flags and codes, only `positions` change."""
    own, slots = (Layout.of(each).slots[column.name] for each in (encoding.replace(columns=(column,)), encoding))
    dense = dense_of(inputs).copy()
    dense[:, [*slots.positions[positions], *slots.vectors]] = dense_of(alone)[
        :, [*own.positions[positions], *own.vectors]
    ]
    return inputs_of(dense, with_terms(inputs, slots.terms, alone, own.terms))
