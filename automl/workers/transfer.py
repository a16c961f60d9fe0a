"""Hand arrays to the launcher so that its workers share one copy of them."""

import io
import pickle
from pathlib import Path
from typing import IO, Any

import numpy as np

from automl.data.read.cache import cache_folder, mapped

_LARGE = 2**16
_ALIGNMENT = 64  # TensorFlow borrows memory only at this alignment


def send(value: object, stream: IO[bytes]) -> None:
    """A mapped file goes by its path, and a large array as raw bytes ahead of the pickle."""
    arrays: list[np.ndarray] = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, part: Any) -> str | int | None:
            if _is_cached_file(part):
                return str(part.filename)
            if isinstance(part, np.ndarray) and part.nbytes >= _LARGE and not part.dtype.hasobject:
                arrays.append(np.ascontiguousarray(part))
                return len(arrays) - 1
            return None

    Pickler(body := io.BytesIO()).dump(value)
    pickle.dump(([(array.shape, array.dtype) for array in arrays], body.getvalue()), stream)
    for array in arrays:
        stream.write(array.data.cast("B"))
    stream.flush()


def _is_cached_file(part: Any) -> bool:
    """The whole of one of our files, in its own order. A user's map may hold changes that its file does not."""
    if not isinstance(part, np.memmap) or not part.filename:
        return False
    if not Path(part.filename).resolve().is_relative_to(cache_folder().resolve()):
        return False
    whole = mapped(Path(part.filename))
    return (whole.shape, whole.strides, whole.dtype) == (part.shape, part.strides, part.dtype)


def receive(stream: io.BufferedReader) -> Any:
    """Only ever reads the pipe from our own parent process."""
    layouts, body = pickle.load(stream)
    arrays = []
    for shape, dtype in layouts:
        size = int(np.prod(shape)) * dtype.itemsize
        memory = np.empty(size + _ALIGNMENT, np.uint8)
        aligned = memory[-memory.ctypes.data % _ALIGNMENT :][:size]
        if stream.readinto(aligned.data) != size:
            raise EOFError
        arrays.append(aligned.view(dtype).reshape(shape))

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: str | int) -> np.ndarray:
            return mapped(Path(key)) if isinstance(key, str) else arrays[key]

    return Unpickler(io.BytesIO(body)).load()
