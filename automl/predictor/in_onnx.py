"""A network that ONNX Runtime runs."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from automl.data.bags.rows import Inputs, bags_of, dense_of, named_tensors
from automl.data.encoders.running import session_of
from automl.machine import on_all_cores

if TYPE_CHECKING:
    import keras

OUTPUTS = "outputs"  # the name in the graph
_BATCH_ROWS = 128  # a table's layers then stay in the processor's cache
_BATCH_VALUES = 2**16


class OnnxNetwork:
    def __init__(
        self, graph: bytes | Path, weights: tuple[float, ...], load_models: Callable[[], tuple[keras.Model, ...]]
    ) -> None:
        self._session, self.weights, self._load_models = session_of(graph), weights, load_models
        self._inputs = {each.name for each in self._session.get_inputs()}  # a model may have no use for its bags

    @functools.cached_property
    def models(self) -> tuple[keras.Model, ...]:
        """Only these need TensorFlow."""
        return self._load_models()

    def outputs(self, encoded: Inputs) -> np.ndarray:
        if len(encoded) == 1:
            return self._run(encoded)
        with on_all_cores(lambda rows: self._run(encoded[rows]), _batches(encoded)) as outputs:
            return np.concatenate(list(outputs))

    def _run(self, batch: Inputs) -> np.ndarray:
        tensors = named_tensors(batch).items()
        return self._session.run([OUTPUTS], {name: tensor for name, tensor in tensors if name in self._inputs})[0]


def _batches(encoded: Inputs) -> list[slice]:
    bags = bags_of(encoded)
    each = max(math.prod(dense_of(encoded).shape[1:]), _BATCH_VALUES // _BATCH_ROWS)
    values_before = each * np.arange(len(encoded)) + (0 if bags is None else bags.starts[:-1])
    starts = np.flatnonzero(np.diff(values_before // _BATCH_VALUES, prepend=-1)).tolist()
    return list(map(slice, starts, [*starts[1:], None], strict=True))
