"""Features of an image from a model of the DINOv2 family."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from onnxruntime import InferenceSession

from automl.data.encoders.running import in_batches
from automl.spec.contents import PATCH

if TYPE_CHECKING:
    from automl.data.encoders.graph import Graph, Value

_MEAN = np.array([0.485, 0.456, 0.406], np.float32)  # of ImageNet, by which the whole family was trained
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)


def written(graph: Graph, folder: Path) -> bytes:
    """As ONNX: bytes (batch, height, width, 3) to (batch, size)."""
    if graph.config["patch_size"] != PATCH or graph.config.get("use_swiglu_ffn"):
        raise ValueError(f"it has gated blocks, or patches of another size than {PATCH}")
    states = _states(graph, _patches(graph))
    return graph.model(graph.op("Concat", graph.tokens(states, 0, 1), graph.tokens(states, 1), axis=1), np.uint8, 4)


class Model:
    def __init__(self, session: InferenceSession, folder: Path) -> None:
        self._session, self.size = session, 2 * json.loads((folder / "config.json").read_bytes())["hidden_size"]

    def vectors(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """The class token, then the mean of the patches. An image is bytes: (height, width, 3), in whole patches."""
        return in_batches(self._session, images, lambda image: image.size // (3 * PATCH**2))


def _patches(graph: Graph) -> Value:
    """Images (batch, height, width, 3) to their tokens (batch, 1 + patches, size)."""
    size = graph.config["hidden_size"]
    x = graph.op("Div", graph.op("Sub", graph.op("Cast", graph.INPUT, to=1), 255 * _MEAN), 255 * _SPREAD)
    kernel, bias = (graph.weight(f"embeddings.patch_embeddings.projection.{part}") for part in ("weight", "bias"))
    x = graph.op("Conv", graph.op("Transpose", x, perm=[0, 3, 1, 2]), kernel, bias, strides=[PATCH, PATCH])

    places = graph.weight("embeddings.position_embeddings")
    side = math.isqrt(places.shape[1] - 1)
    grid = places[:, 1:].reshape(1, side, side, size).transpose(0, 3, 1, 2)
    down, across = _resizer(graph, side, x, 2), graph.op("Transpose", _resizer(graph, side, x, 3))
    x = graph.op("Add", x, graph.op("MatMul", down, graph.op("MatMul", grid, across)))
    x = graph.op("Transpose", graph.op("Reshape", x, [0, size, -1]), perm=[0, 2, 1])
    batch = graph.op("Concat", graph.op("Shape", x, end=1), [1, 1], axis=0)
    first = graph.op("Expand", graph.weight("embeddings.cls_token") + places[:, :1], batch)
    return graph.op("Concat", first, x, axis=1)


def _resizer(graph: Graph, side: int, x: Value, axis: int) -> Value:
    """The matrix that interpolates `side` values to the length of that axis. Resizing all channels is far slower."""
    size = graph.op("Concat", graph.op("Shape", x, start=axis, end=axis + 1), [side], axis=0)
    return graph.op("Resize", np.eye(side, dtype=np.float32), "", "", size, mode="cubic")


def _states(graph: Graph, x: Value) -> Value:
    for index in range(graph.config["num_hidden_layers"]):
        layer = f"encoder.layer.{index}"
        attended = graph.attention(graph.norm(x, f"{layer}.norm1"), f"{layer}.attention.attention")
        change = graph.dense(attended, f"{layer}.attention.output.dense")
        x = graph.op("Add", x, graph.op("Mul", change, graph.weight(f"{layer}.layer_scale1.lambda1")))
        hidden = graph.op("Gelu", graph.dense(graph.norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1"))
        change = graph.dense(hidden, f"{layer}.mlp.fc2")
        x = graph.op("Add", x, graph.op("Mul", change, graph.weight(f"{layer}.layer_scale2.lambda1")))
    return graph.norm(x, "layernorm")
