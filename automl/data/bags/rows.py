"""Encoded rows that carry a bag each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class BaggedRows:
    """Like an array, it has a length and takes an index of rows."""

    dense: np.ndarray
    bags: Any  # a float32 `csr_array`, (rows, terms)

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: np.ndarray | slice) -> "BaggedRows":
        return BaggedRows(self.dense[rows], self.bags[rows])


Inputs = np.ndarray | BaggedRows


def inputs_of(dense: np.ndarray, bags: Any | None) -> Inputs:
    return dense if bags is None else BaggedRows(dense, bags)


def dense_of(inputs: Inputs) -> np.ndarray:
    return inputs.dense if isinstance(inputs, BaggedRows) else inputs


def bags_of(inputs: Inputs) -> Any | None:
    return inputs.bags if isinstance(inputs, BaggedRows) else None


def with_terms(bags: Any, others: Any, terms: range) -> Any:
    """The bags with these of their terms replaced."""
    return sparse.hstack([bags[:, : terms.start], others, bags[:, terms.stop :]], "csr")


def concatenated(parts: Sequence[Inputs]) -> Inputs:
    if len(parts) == 1:
        return parts[0]
    bags = [part.bags for part in parts if isinstance(part, BaggedRows)]
    return inputs_of(np.concatenate(list(map(dense_of, parts))), sparse.vstack(bags, "csr") if bags else None)


def to_arrays(inputs: Inputs, name: str) -> dict[str, Any]:
    """For `np.savez`."""
    if not isinstance(inputs, BaggedRows):
        return {name: inputs}
    bags = {f"{name}_{part}": getattr(inputs.bags, part) for part in ("data", "indices", "indptr", "shape")}
    return {name: inputs.dense, **bags}


def from_arrays(arrays: Mapping[str, np.ndarray], name: str) -> Inputs:
    if f"{name}_data" not in arrays:
        return arrays[name]
    parts = tuple(arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
    return BaggedRows(arrays[name], sparse.csr_array(parts, tuple(arrays[f"{name}_shape"])))
