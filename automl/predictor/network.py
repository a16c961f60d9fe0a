"""What turns encoded rows into a model's outputs: logits, or the standardised target."""

from typing import TYPE_CHECKING, Protocol

import numpy as np

from automl.data.bags.rows import Inputs

if TYPE_CHECKING:
    import keras


class Network(Protocol):
    """The sum of some Keras models' outputs, each with a weight."""

    @property
    def models(self) -> tuple[keras.Model, ...]: ...

    @property
    def weights(self) -> tuple[float, ...]: ...

    def outputs(self, encoded: Inputs) -> np.ndarray:
        """(rows, outputs), of at least one row."""
