"""Recognise the rows that a study's model learned from. The study keeps short hashes of a sample, an export none."""

import io
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from automl.data.copies import Key, distinctive_rows, row_hashes

_KEPT = 20_000
_ALL = 2**32 - 1


@dataclass(frozen=True)
class Seen:
    hashes: np.ndarray  # all that are at most `limit`
    limit: int

    @classmethod
    def of(cls, keys: Iterable[Key]) -> Seen:
        keys = list(keys)
        hashes = _short(keys)
        limit = int(np.partition(hashes, _KEPT)[_KEPT]) if len(hashes) > _KEPT else _ALL
        sample = hashes <= limit
        is_distinctive = distinctive_rows([Key(key.hashes[sample], key.is_open) for key in keys], len(hashes))
        return cls(np.unique(hashes[sample][is_distinctive]), limit)

    def share_of(self, keys: Iterable[Key]) -> float:
        hashes = _short(keys)
        sample = hashes[hashes <= self.limit]
        return float(np.isin(sample, self.hashes).mean()) if len(sample) else 0.0

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez(file, hashes=self.hashes, limit=self.limit)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Seen:
        arrays = np.load(io.BytesIO(content), allow_pickle=False)
        return cls(arrays["hashes"], int(arrays["limit"]))


def _short(keys: Iterable[Key]) -> np.ndarray:
    return (row_hashes(keys) >> np.uint64(32)).astype(np.uint32)
