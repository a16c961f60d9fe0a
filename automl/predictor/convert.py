"""Write a Keras network as ONNX."""

import logging
from typing import Any

import numpy as np
import tf2onnx

from automl.data.bags.rows import Inputs
from automl.networks.heads import HEADS
from automl.networks.runtime import tf
from automl.predictor.in_keras import KerasNetwork, signature_of
from automl.predictor.in_onnx import OUTPUTS, OnnxNetwork
from automl.spec.encoding import Target

_OPSET = 18
_TOLERANCE = 1e-3  # of logits or of the standardised target, and of their size

logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)


class NotConvertible(Exception):
    """The message gives the cause."""


def converted(network: KerasNetwork, target: Target, sample: Inputs) -> bytes:
    """The content of an ONNX file that gives the same outputs for the sample, whole and for one row of it."""
    head = HEADS[target.task]

    @tf.function(autograph=False)
    def run(*batch: Any) -> dict[str, Any]:
        outputs = network.summed(list(batch))
        return {OUTPUTS: outputs, head.predicts: head.link(outputs, target)}

    handlers: dict[str, Any] = {"Erfc": (_erfc, []), "SparseTensorDenseMatMul": (_sparse_product, [])}
    expected = network.outputs(sample)
    try:
        model, _ = tf2onnx.convert.from_function(run, signature_of(sample), _OPSET, custom_op_handlers=handlers)
        content = model.SerializeToString()
        copy = OnnxNetwork(content, network.weights, lambda: network.models)
        found = np.concatenate([copy.outputs(sample[:1]), copy.outputs(sample[1:])])
    except Exception as error:  # tf2onnx, protobuf and ONNX Runtime each have their own
        raise NotConvertible(" ".join(str(error).split())[:300]) from None
    if found.shape != expected.shape or not np.allclose(found, expected, _TOLERANCE, _TOLERANCE):
        raise NotConvertible("its outputs as ONNX differ from those in Keras")
    return content


def _erfc(graph: Any, node: Any, name: str, arguments: Any) -> None:
    """ONNX lacks it, and the exact gelu uses it."""
    erf = graph.make_node("Erf", [node.input[0]])
    node.type = "Sub"
    graph.replace_inputs(node, [_constant(graph, np.float32(1)), erf.output[0]])


def _sparse_product(graph: Any, node: Any, name: str, arguments: Any) -> None:
    """Each entry's line of the kernel, times its weight, is added to the entry's row."""

    def op(kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else _constant(graph, each) for each in inputs]
        return graph.make_node(kind, names, attributes).output[0]

    places, weights, shape, kernel = node.input
    lines = op("Gather", kernel, op("Gather", places, 1, axis=1))
    weighted = op("Mul", lines, op("Unsqueeze", weights, [1]))
    size = op("Concat", op("Slice", shape, [0], [1]), op("Shape", kernel, start=1), axis=0)
    node.type = "ScatterND"
    graph.replace_inputs(node, [op("Expand", np.float32(0), size), op("Slice", places, [0], [1], [1]), weighted])
    node.set_attr("reduction", "add")


def _constant(graph: Any, values: Any) -> str:
    return graph.make_const(tf2onnx.utils.make_name("constant"), np.asarray(values)).output[0]
