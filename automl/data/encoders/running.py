"""Run ONNX graphs."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime import InferenceSession

_BATCH_TOKENS = 600  # more no longer fit the processor's cache


def session_of(model: bytes | Path) -> InferenceSession:
    """It runs on the caller's thread alone, and several threads may call it at once."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    onnxruntime.disable_telemetry_events()  # for a program that loaded it before it imported automl
    return InferenceSession(model, options, providers=["CPUExecutionProvider"])


def in_batches(
    session: InferenceSession, inputs: Sequence[np.ndarray], tokens: Callable[[np.ndarray], int]
) -> np.ndarray:
    """An encoder's output for each input. Those of one shape run together, so that nothing is padded."""
    by_shape: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for index, each in enumerate(inputs):
        by_shape[each.shape].append(index)
    outputs: dict[int, np.ndarray] = {}
    for indices in by_shape.values():
        size = max(1, _BATCH_TOKENS // tokens(inputs[indices[0]]))
        for start in range(0, len(indices), size):
            batch = indices[start : start + size]
            (found,) = session.run(None, {session.get_inputs()[0].name: np.stack([inputs[index] for index in batch])})
            outputs.update(zip(batch, found, strict=True))
    return np.stack([outputs[index] for index in range(len(inputs))])
