"""The families of encoders: which files each has, and how those become a running model."""

import contextlib
import hashlib
import importlib
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from automl.data.read.cache import file_digest
from automl.errors import InputError
from automl.spec.contents import Family

CONFIG, WEIGHTS = "config.json", "model.safetensors"


class _Family(NamedTuple):
    option: str
    default: str
    revision: str
    needed: tuple[str, ...]
    optional: tuple[str, ...] = ()

    @property
    def settings(self) -> tuple[str, ...]:
        """Its files besides the weights."""
        return (CONFIG, *self.needed, *self.optional)

    @property
    def files(self) -> tuple[str, ...]:
        return (*self.settings, WEIGHTS)


# Each has a module of its name, with `written` and `Model`.
FAMILIES: dict[Family, _Family] = {
    "bert": _Family(
        "--text-encoder",
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        needed=("tokenizer.json",),
        optional=("1_Pooling/config.json", "sentence_bert_config.json"),
    ),
    "dinov2": _Family("--image-encoder", "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", ()),
}

in_memory: dict[str, Any] = {}  # the models of this process, by their encoders' checksums


def as_onnx(family: Family, folder: Path, name: str) -> tuple[bytes, int]:
    """And its number of parameters."""
    from automl.data.encoders.graph import Graph  # the packages that write a graph, which running one does without

    with _explained(family, name):
        graph = Graph(folder, f"{family}.")
        return _module(family).written(graph, folder), graph.parameters


def started(family: Family, folder: Path, name: str, graph: bytes | Path) -> Any:
    from automl.data.encoders.running import session_of

    with _explained(family, name):
        return _module(family).Model(session_of(graph), folder)


def present(files: Sequence[str], folder: Path) -> list[str]:
    return [file for file in files if (folder / file).is_file()]


def copy(files: Sequence[str], folder: Path, destination: Path) -> None:
    for file in present(files, folder):
        (destination / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / file, destination / file)


def checksum_of(files: Sequence[str], folder: Path) -> str:
    listing = "".join(f"{file_digest(folder / file)}  {file}\n" for file in present(files, folder))
    return hashlib.sha256(listing.encode()).hexdigest()


def _module(family: Family) -> Any:
    return importlib.import_module(f"automl.data.encoders.{family}")


@contextlib.contextmanager
def _explained(family: Family, name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # safetensors, tokenizers and ONNX Runtime each have their own
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:300]
        raise InputError(f"{name} cannot be run as a model of the type {family!r}: {cause}.") from None
