"""The Open Inference Protocol's tensors, as JSON or in the binary form that Triton's clients send by default."""

import contextlib
import struct
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt

from automl.errors import InputError
from automl.serving import limits

_NUMBERS = {
    "BOOL": "?",
    **{f"INT{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}
_LENGTH = struct.Struct("<I")  # stands before each of the BYTES


class _Parameters(BaseModel):
    binary_data_size: NonNegativeInt | None = None


class Tensor(BaseModel):
    name: str
    shape: list[NonNegativeInt] = Field(fail_fast=True)
    datatype: Literal[(*_NUMBERS, "BYTES")]  # type: ignore[valid-type]
    parameters: _Parameters = _Parameters()
    data: list[Any] = []


def cells_in(tensor: Tensor, binary: bytes) -> list[Any]:
    """One for each row. `binary` is the tensor's own part of the body."""
    if not tensor.shape or tensor.shape[1:] not in ([], [1]):
        raise InputError(f"The input {tensor.name!r} must have the shape [rows] or [rows, 1].")
    rows = tensor.shape[0]
    limits.ROWS.check(rows)
    cells: list[Any] | None
    if tensor.parameters.binary_data_size is None:
        is_nested = len(tensor.shape) == 2 and all(isinstance(cell, list) for cell in tensor.data)
        cells = [cell for row in tensor.data for cell in row] if is_nested else tensor.data
    else:
        cells = _texts(binary, rows) if tensor.datatype == "BYTES" else _numbers(binary, tensor.datatype, rows)
    if cells is None or len(cells) != rows:
        raise InputError(f"The input {tensor.name!r} does not hold the {rows:,} values of its shape.")
    return cells


def packed(values: list[Any], datatype: str) -> bytes:
    if datatype != "BYTES":
        return np.array(values, _NUMBERS[datatype]).tobytes()
    return b"".join(_LENGTH.pack(len(content)) + content for content in map(str.encode, values))


def _numbers(binary: bytes, datatype: str, rows: int) -> list[Any] | None:
    dtype = np.dtype(_NUMBERS[datatype])
    if len(binary) != rows * dtype.itemsize:
        return None
    values = np.frombuffer(binary, dtype)
    # Through its shortest spelling, a float32 of 29.85 is that number again.
    return (values.astype(str).astype(float) if dtype.kind == "f" else values).tolist()


def _texts(binary: bytes, rows: int) -> list[str | bytes] | None:
    """What is not UTF-8 stays bytes, as an image's file does."""
    cells: list[str | bytes] = []
    end = 0
    while len(cells) < rows and end + _LENGTH.size <= len(binary):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(binary, end)[0]
        cells.append(content := binary[start:end])
        with contextlib.suppress(UnicodeError):
            cells[-1] = content.decode()
    return cells if end == len(binary) else None
