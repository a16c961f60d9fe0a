"""One file for each kind of input: how to fit its encoding, read it and encode it."""

from automl.data.inputs import features, pixels, rows
from automl.data.inputs.kind import Input
from automl.spec.choices import InputName

INPUTS: dict[InputName, Input] = {
    "rows": rows.INPUT,
    "pixels": pixels.INPUT,
    "features": features.INPUT,
}
