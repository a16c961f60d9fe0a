"""Keep a study's vectors on disk by their content, so that a kill, a second command or a second study loses none."""

import contextlib
import hashlib
import random
import sqlite3
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from automl.data.encoders import contents
from automl.data.encoders.contents import Contents, Item
from automl.data.read.cache import cache_folder
from automl.errors import InputError
from automl.machine import on_all_cores
from automl.spec.contents import Embedding

OnProgress = Callable[[float], None]  # hears the share of the work that is done


def kept_vectors(wanted: Sequence[Contents], on_progress: OnProgress) -> list[np.ndarray]:
    """The vectors of each one's items. Those that are missing are computed, and stored about once a second."""
    vectors = [contents.empty_vectors(each) for each in wanted]

    def is_missing(number: int, task: np.ndarray) -> np.ndarray:
        each = wanted[number]
        found = _read(each.embedding, [each.items[index] for index in task])
        for index, vector in zip(task, found, strict=True):
            if vector is not None:
                vectors[number][index] = np.frombuffer(vector, "<f4")
        return np.array([vector is None for vector in found], bool)

    def work(piece: tuple[int, np.ndarray]) -> None:
        number, task = piece
        task = task[is_missing(number, task)]  # another command may have done it meanwhile
        if len(task):
            items = [wanted[number].items[index] for index in task]
            vectors[number][task] = contents.vectors_of(wanted[number].embedding, items)
            _write(wanted[number].embedding, items, vectors[number][task])

    pieces = [(number, task) for number, each in enumerate(wanted) for task in contents.tasks_of(each.items)]
    pieces = [piece for piece in pieces if is_missing(*piece).any()]
    random.Random().shuffle(pieces)  # so that commands which run at once share the work, and progress is even
    with on_all_cores(work, pieces) as outcomes:
        for done, _ in enumerate(outcomes, 1):
            on_progress(done / len(pieces))
    return vectors


def missing_share(embedding: Embedding, items: Sequence[Item]) -> float:
    return float(np.mean([vector is None for vector in _read(embedding, items)]))


def _read(embedding: Embedding, items: Sequence[Item]) -> list[bytes | None]:
    with _opened(embedding) as connection:
        query = "SELECT vector FROM vectors WHERE key = ?"
        rows = [connection.execute(query, [key]).fetchone() for key in list(map(contents.key_of, items))]
    return [row and row[0] for row in rows]


def _write(embedding: Embedding, items: Sequence[Item], vectors: np.ndarray) -> None:
    rows = [
        (contents.key_of(item), vector.astype("<f4").tobytes()) for item, vector in zip(items, vectors, strict=True)
    ]
    with _opened(embedding) as connection, connection:
        connection.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)


@contextlib.contextmanager
def _opened(embedding: Embedding) -> Iterator[sqlite3.Connection]:
    rule = [embedding.encoder and embedding.encoder.checksum, embedding.patches, embedding.views, embedding.deep_range]
    path = cache_folder() / f"vectors-{hashlib.sha256(repr(rule).encode()).hexdigest()[:20]}.db"
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with contextlib.closing(sqlite3.connect(path, timeout=60)) as connection:
            connection.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            yield connection
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"Cannot use {path}: {error}. Delete it, or set AUTOML_CACHE to another folder.") from None
