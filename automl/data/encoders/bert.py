"""Sentence embeddings from a model of the BERT family, such as MiniLM."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from onnxruntime import InferenceSession
from tokenizers import Tokenizer

from automl.data.encoders.running import in_batches

if TYPE_CHECKING:
    from automl.data.encoders.graph import Graph, Value


def written(graph: Graph, folder: Path) -> bytes:
    """As ONNX: token ids (batch, tokens) to (batch, size)."""
    if graph.config.get("position_embedding_type", "absolute") != "absolute":
        raise ValueError("its positions are not absolute")
    pooling = _settings(folder / "1_Pooling/config.json")
    takes_first = pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
    states = _states(graph)
    return graph.model(graph.tokens(states, 0, 1) if takes_first else graph.tokens(states, 0), np.int64, 2)


class Model:
    def __init__(self, session: InferenceSession, folder: Path) -> None:
        config = _settings(folder / "config.json")
        self._session, self.size = session, config["hidden_size"]
        self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        self._start, self._end = self._tokenizer.encode("", padding=None).ids
        positions = config["max_position_embeddings"]
        window = _settings(folder / "sentence_bert_config.json").get("max_seq_length") or positions
        self._window = min(window, positions) - 2

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Of length 1. A text longer than the window is cut into equal parts, whose vectors are averaged."""
        parts = [self._parts(text) for text in texts]
        outputs = in_batches(self._session, [part for own in parts for part in own], len)
        sums = np.add.reduceat(outputs, np.cumsum([0, *map(len, parts[:-1])]))
        return sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12)

    def count_tokens(self, text: str) -> int:
        return sum(map(len, self._parts(text)))

    def _parts(self, text: str) -> list[np.ndarray]:
        tokens = self._tokenizer.encode(text, add_special_tokens=False, padding=None, truncation=None).ids
        parts = np.array_split(np.array(tokens, np.int64), max(1, math.ceil(len(tokens) / self._window)))
        return [np.concatenate([[self._start], part, [self._end]]) for part in parts]


def _states(graph: Graph) -> Value:
    """Token ids (batch, tokens) to (batch, tokens, size)."""
    words = graph.op("Gather", graph.weight("embeddings.word_embeddings.weight"), graph.INPUT)
    places = graph.weight("embeddings.position_embeddings.weight")
    first_sentence = graph.weight("embeddings.token_type_embeddings.weight")[0]
    length = graph.op("Shape", graph.INPUT, start=1)
    x = graph.norm(
        graph.op("Add", words, graph.op("Slice", places + first_sentence, [0], length)), "embeddings.LayerNorm"
    )
    for index in range(graph.config["num_hidden_layers"]):
        layer = f"encoder.layer.{index}"
        attended = graph.dense(graph.attention(x, f"{layer}.attention.self"), f"{layer}.attention.output.dense")
        x = graph.norm(graph.op("Add", x, attended), f"{layer}.attention.output.LayerNorm")
        hidden = graph.op("Gelu", graph.dense(x, f"{layer}.intermediate.dense"))
        x = graph.norm(graph.op("Add", x, graph.dense(hidden, f"{layer}.output.dense")), f"{layer}.output.LayerNorm")
    return x


def _settings(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}
