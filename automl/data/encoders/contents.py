"""Turn texts and images into an embedding's vectors."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from automl.data.bags.rows import Inputs, bags_of, dense_of, inputs_of
from automl.data.encoders import files
from automl.data.read import images
from automl.data.read.cache import file_digest
from automl.machine import on_all_cores
from automl.spec.contents import PATCH, THUMBNAIL_SIDE, Embedding

_TASK_WORK = 16_000  # characters, or about a second
_IMAGE_WORK = 1_000

Item = str | Path | bytes | np.ndarray  # a text, or an image: its file, that file's bytes, or its pixels


class Contents(NamedTuple):
    """What some rows hold in one column, before an encoder has run."""

    embedding: Embedding
    items: Sequence[Item]
    codes: np.ndarray  # each row's position in `items`, or -1 for a blank


def embedded(inputs: Inputs, contents: Sequence[Contents], vectors: Sequence[np.ndarray] | None = None) -> Inputs:
    """The rows with their vectors after them, where a blank has zeros. `vectors` has each item's, if they are known."""
    if not contents:
        return inputs
    parts = [dense_of(inputs)]
    for each, own in zip(contents, vectors or map(_all_vectors, contents), strict=True):
        parts.append(np.concatenate([own, np.zeros((1, own.shape[1]), np.float32)])[each.codes])
    return inputs_of(np.concatenate(parts, axis=1), bags_of(inputs))


def joined(parts: Sequence[Contents]) -> Contents:
    """The rows of several, one after the other."""
    starts = np.cumsum([0, *(len(part.items) for part in parts)])
    codes = [np.where(part.codes < 0, -1, part.codes + start) for part, start in zip(parts, starts, strict=False)]
    return Contents(parts[0].embedding, [item for part in parts for item in part.items], np.concatenate(codes))


def vectors_of(embedding: Embedding, items: Sequence[Any]) -> np.ndarray:
    """(items, views * size), on the caller's thread."""
    if embedding.encoder is None:
        size = THUMBNAIL_SIDE, THUMBNAIL_SIDE
        thumbnails = np.stack([images.photograph(item, lambda *_: size, embedding.deep_range) for item in items])
        return thumbnails.reshape(len(items), -1) / np.float32(255)
    model = files.loaded(embedding.encoder)
    if not embedding.is_of_images:
        return model.vectors(items)
    pictures = [scaled(embedding, item) for item in items]
    views = [view for picture in pictures for view in (picture, picture[:, ::-1])[: embedding.views]]
    return model.vectors(views).reshape(len(items), -1)


def scaled(embedding: Embedding, image: Path | bytes | np.ndarray) -> np.ndarray:
    """In about its own shape, and in at most the embedding's number of patches."""

    def size(height: int, width: int) -> tuple[int, int]:
        ratio = max(height, width) / min(height, width)
        short = max(1, round((embedding.patches / ratio) ** 0.5))
        long = min(embedding.patches // short, round(short * ratio))
        return (short * PATCH, long * PATCH) if height < width else (long * PATCH, short * PATCH)

    return images.photograph(image, size, embedding.deep_range)


def key_of(item: Item) -> bytes:
    """The same for the same content, wherever it stands."""
    if isinstance(item, Path):
        return bytes.fromhex(file_digest(item))[:16]
    if isinstance(item, np.ndarray):
        item = f"{item.shape}{item.dtype}".encode() + item.tobytes()
    return hashlib.sha256(item.encode() if isinstance(item, str) else item).digest()[:16]


def work_of(item: Item) -> int:
    return len(item) + 10 if isinstance(item, str) else _IMAGE_WORK


def tasks_of(items: Sequence[Item]) -> list[np.ndarray]:
    """Their positions in short pieces of work. Texts of a like length go together, and so fill a batch."""
    work = np.array(list(map(work_of, items)), np.int64)
    order = np.argsort(work, kind="stable")
    ends = np.flatnonzero(np.diff(np.cumsum(work[order]) // _TASK_WORK)) + 1
    return np.split(order, ends) if len(order) else []


def empty_vectors(contents: Contents) -> np.ndarray:
    """Room for each item's. The encoder is loaded now, once, and not by every thread."""
    embedding = contents.embedding
    if embedding.encoder:
        files.loaded(embedding.encoder)
    return np.zeros((len(contents.items), embedding.views * embedding.size), np.float32)


def _all_vectors(contents: Contents) -> np.ndarray:
    def work(task: np.ndarray) -> np.ndarray:
        return vectors_of(contents.embedding, [contents.items[index] for index in task])

    vectors, tasks = empty_vectors(contents), tasks_of(contents.items)
    with on_all_cores(work, tasks) as outcomes:
        for task, outcome in zip(tasks, outcomes, strict=True):
            vectors[task] = outcome
    return vectors
