"""Encoded rows that carry a bag each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from automl.data.bags.bags import Bags, side_by_side, stacked


@dataclass(frozen=True)
class BaggedRows:
    """Like an array, it has a length and takes an index of rows."""

    dense: np.ndarray
    bags: Bags

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: np.ndarray | slice) -> BaggedRows:
        return BaggedRows(self.dense[rows], self.bags[rows])


Inputs = np.ndarray | BaggedRows


def inputs_of(dense: np.ndarray, bags: Bags | None) -> Inputs:
    return dense if bags is None else BaggedRows(dense, bags)


def dense_of(inputs: Inputs) -> np.ndarray:
    return inputs.dense if isinstance(inputs, BaggedRows) else inputs


def bags_of(inputs: Inputs) -> Bags | None:
    return inputs.bags if isinstance(inputs, BaggedRows) else None


def with_terms(inputs: Inputs, terms: range, others: Inputs, their_terms: range) -> Bags | None:
    """The bags of `inputs`, with these of their terms replaced by those of the others."""
    if not isinstance(inputs, BaggedRows) or not isinstance(others, BaggedRows):
        return bags_of(inputs)
    own, theirs = inputs.bags.matrix(), others.bags.matrix()
    parts = own[:, : terms.start], theirs[:, their_terms.start : their_terms.stop], own[:, terms.stop :]
    return side_by_side(list(map(Bags.of, parts)))


def tensors_of(inputs: Inputs) -> list[np.ndarray]:
    """A network's inputs, as for a single member."""
    dense, bags = np.asarray(dense_of(inputs), np.float32), bags_of(inputs)
    return [dense] if bags is None else [dense, np.stack([bags.rows, bags.terms], axis=1), bags.weights]


def named_tensors(inputs: Inputs) -> dict[str, np.ndarray]:
    return dict(zip(("inputs", "places", "weights"), tensors_of(inputs), strict=False))


def concatenated(parts: Sequence[Inputs]) -> Inputs:
    if len(parts) == 1:
        return parts[0]
    bags = [part.bags for part in parts if isinstance(part, BaggedRows)]
    return inputs_of(np.concatenate(list(map(dense_of, parts))), stacked(bags, bags[0].size) if bags else None)


def to_arrays(inputs: Inputs, name: str) -> dict[str, Any]:
    """For `np.savez`. Studies store these, with the names of a `csr_array`."""
    if not isinstance(inputs, BaggedRows):
        return {name: inputs}
    bags = inputs.bags
    parts = {"indptr": bags.starts, "indices": bags.terms, "data": bags.weights, "shape": (len(bags), bags.size)}
    return {name: inputs.dense} | {f"{name}_{part}": values for part, values in parts.items()}


def from_arrays(arrays: Mapping[str, np.ndarray], name: str) -> Inputs:
    if f"{name}_data" not in arrays:
        return arrays[name]
    starts, terms, weights, shape = (arrays[f"{name}_{part}"] for part in ("indptr", "indices", "data", "shape"))
    return BaggedRows(arrays[name], Bags(starts, terms, weights, int(shape[1])))
