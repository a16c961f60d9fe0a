"""Write an encoder's forward pass as an ONNX graph over the weights in its safetensors file."""

import json
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (gives NumPy the bfloat16 that some files hold)
import numpy as np
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

_OPSET, _IR_VERSION = 23, 11  # the first with `Attention`

Value = str  # the name of a tensor in the graph


class Graph:
    """Its one input is `Graph.INPUT`."""

    INPUT = "input"

    def __init__(self, folder: Path, prefix: str) -> None:
        """`prefix` stands before the names of the weights, where they were saved under a head."""
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
        if self.config.get("hidden_act", "gelu") != "gelu":
            raise ValueError("its activation is not gelu")
        stored = load_file(folder / "model.safetensors")
        self._weights = {name.removeprefix(prefix): weight for name, weight in stored.items()}
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self.parameters = 0

    def weight(self, name: str) -> np.ndarray:
        self.parameters += self._weights[name].size
        return self._weights[name].astype(np.float32, copy=False)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> Value:
        """An input that is no `Value` becomes a constant."""
        names = [each if isinstance(each, Value) else self._constant(each) for each in inputs]
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def dense(self, x: Value, name: str) -> Value:
        return self.op("Add", self.op("MatMul", x, self.weight(f"{name}.weight").T), self.weight(f"{name}.bias"))

    def norm(self, x: Value, name: str) -> Value:
        scale, shift = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", x, scale, shift, epsilon=float(self.config["layer_norm_eps"]))

    def attention(self, x: Value, name: str) -> Value:
        heads = self.config["num_attention_heads"]
        parts = [self.dense(x, f"{name}.{part}") for part in ("query", "key", "value")]
        return self.op("Attention", *parts, q_num_heads=heads, kv_num_heads=heads)

    def tokens(self, x: Value, start: int, end: int = 2**31) -> Value:
        """The mean of these tokens: (batch, tokens, size) to (batch, size)."""
        return self.op("ReduceMean", self.op("Slice", x, [start], [end], [1]), [1], keepdims=0)

    def model(self, output: Value, dtype: type, rank: int) -> bytes:
        """The content of an ONNX file, whose input has this type and rank."""
        given = helper.make_tensor_value_info(
            self.INPUT, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), [None] * rank
        )
        graph = helper.make_graph(
            self._nodes, "encoder", [given], [helper.make_empty_tensor_value_info(output)], self._constants
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
        return model.SerializeToString()

    def _constant(self, values: Any) -> Value:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name
