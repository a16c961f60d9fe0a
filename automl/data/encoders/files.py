"""An encoder's files: on the model hub, in a user's folder, in a study or in an export. A checksum names them."""

import contextlib
import functools
import hashlib
import io
import json
import re
import shutil
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from automl.data.read.cache import cached, file_digest
from automl.errors import AutoMLError, InputError
from automl.spec.contents import Encoder, Family

_CONFIG, _WEIGHTS, _CARD = "config.json", "model.safetensors", "README.md"


class _Family(NamedTuple):
    option: str
    default: str
    revision: str
    needed: tuple[str, ...]
    optional: tuple[str, ...] = ()

    @property
    def files(self) -> tuple[str, ...]:
        return (_CONFIG, *self.needed, *self.optional, _WEIGHTS)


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

_loaded: dict[str, Any] = {}  # by checksum


def find(family: Family, wanted: str | None) -> Encoder:
    """For a new study: the default, a folder, or a name on the hub as it stands today. Raises OutOfReach."""
    revision, is_folder = None, bool(wanted) and Path(wanted or "").expanduser().is_dir()
    if is_folder:
        folder = Path(wanted or "").expanduser().resolve()
        name = folder.name
    else:
        name = wanted or FAMILIES[family].default
        folder = _newest(family, name)
        revision = folder.name
    _check_family(family, folder, name)
    checksum = _checksum(family, folder)
    model = _load(family, folder, checksum, name)
    card = (folder / _CARD).read_text("utf-8", "replace") if (folder / _CARD).is_file() else ""
    licence = re.search(r"^license: *([\w.+-]+)", card, re.MULTILINE)
    encoder = Encoder(
        name=name,
        revision=revision,
        checksum=checksum,
        family=family,
        size=model.size,
        parameters=model.parameters,
        licence=licence[1] if licence else None,
    )
    if is_folder:
        cached("encoder", checksum, lambda copy: _copy(family, folder, copy))
    return encoder


def loaded(encoder: Encoder, folder: Path | None = None) -> Any:
    """The running model, from `folder` or from where the encoder came from."""
    if folder is None and encoder.checksum in _loaded:
        return _loaded[encoder.checksum]
    folder = _verified(encoder, folder or _folder_of(encoder))
    return _load(encoder.family, folder, encoder.checksum, encoder.name)


def copy_files(encoder: Encoder, destination: Path) -> None:
    _copy(encoder.family, _verified(encoder, _folder_of(encoder)), destination)


def pack(encoders: Iterable[Encoder]) -> bytes | None:
    """The files of those that came from a folder, for their study to hold."""
    own = [encoder for encoder in encoders if encoder.revision is None]
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for encoder in own:
            folder = _verified(encoder, _folder_of(encoder))
            for file in _present(encoder.family, folder):
                archive.writestr(f"{encoder.checksum}/{file}", (folder / file).read_bytes())
    return content.getvalue() if own else None


def unpack(encoders: Iterable[Encoder], packed: Callable[[], bytes | None]) -> None:
    """Make sure that this machine has what `pack` gave."""

    def fill(encoder: Encoder, folder: Path) -> None:
        with zipfile.ZipFile(io.BytesIO(packed() or b"")) as archive:
            for file in FAMILIES[encoder.family].files:
                if f"{encoder.checksum}/{file}" in archive.namelist():
                    (folder / file).parent.mkdir(exist_ok=True)
                    (folder / file).write_bytes(archive.read(f"{encoder.checksum}/{file}"))

    for encoder in encoders:
        if encoder.revision is None:
            cached("encoder", encoder.checksum, functools.partial(fill, encoder))


def _newest(family: Family, name: str) -> Path:
    from automl.data.encoders import hub

    own = FAMILIES[family]
    revision = own.revision if name == own.default else None
    before = hub.fetched_before(name, revision, _WEIGHTS)
    if revision and before and all((before / file).exists() for file in (*own.files, _CARD)):
        return before
    try:
        _check_type(family, hub.fetch(name, revision, [_CONFIG]), name)  # before gigabytes of something else
        return hub.fetch(name, revision, [_CONFIG, _CARD, *own.files[1:]])
    except hub.NoSuchModel as error:
        if revision:
            raise hub.OutOfReach(f"The model hub does not give {name}") from None
        raise InputError(f"{error} Check {own.option}, whose default is {own.default}.") from None
    except hub.OutOfReach:
        if before and not revision:
            return before
        raise


def _folder_of(encoder: Encoder) -> Path:
    def refuse(folder: Path) -> None:
        raise InputError(f"The encoder {encoder.name!r} came from a folder of another machine. Use an export.")

    if encoder.revision is None:
        return cached("encoder", encoder.checksum, refuse)
    from automl.data.encoders import hub

    before = hub.fetched_before(encoder.name, encoder.revision, _WEIGHTS)
    if before and _checksum(encoder.family, before) == encoder.checksum:
        return before
    try:
        return hub.fetch(encoder.name, encoder.revision, FAMILIES[encoder.family].files)
    except AutoMLError as error:
        raise InputError(
            f"This study needs its encoder at revision {encoder.revision}. {str(error).rstrip('.')}. Run this where "
            "the hub is in reach, or use an export, which holds the encoder."
        ) from None


def _verified(encoder: Encoder, folder: Path) -> Path:
    if _checksum(encoder.family, folder) != encoder.checksum:
        raise InputError(f"{folder} does not hold the files of {encoder.name} that the model was trained with.")
    return folder


def _check_type(family: Family, folder: Path, name: str) -> None:
    found = None
    with contextlib.suppress(OSError, ValueError, AttributeError):
        found = json.loads((folder / _CONFIG).read_bytes()).get("model_type")
    if found != family:
        own = FAMILIES[family]
        finding = f"is a model of the type {found!r}" if found else f"has no {_CONFIG} that names a type of model"
        raise InputError(f"{name} {finding}. {own.option} takes one of the type {family!r}, such as {own.default}.")


def _check_family(family: Family, folder: Path, name: str) -> None:
    _check_type(family, folder, name)
    for file in (_WEIGHTS, *FAMILIES[family].needed):
        if not (folder / file).is_file():
            raise InputError(f"{name} has no {file}, and no other format is read. Check {FAMILIES[family].option}.")


def _load(family: Family, folder: Path, checksum: str, name: str) -> Any:
    from automl.data.encoders import bert, dinov2  # ONNX Runtime, which other studies do without

    if checksum not in _loaded:
        try:
            _loaded[checksum] = {"bert": bert.Bert, "dinov2": dinov2.Dinov2}[family](folder)
        except Exception as error:  # safetensors, tokenizers and ONNX Runtime each have their own
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:300]
            raise InputError(f"{name} cannot be run as a model of the type {family!r}: {cause}.") from None
    return _loaded[checksum]


def _present(family: Family, folder: Path) -> list[str]:
    return [file for file in FAMILIES[family].files if (folder / file).is_file()]


def _copy(family: Family, folder: Path, destination: Path) -> None:
    for file in _present(family, folder):
        (destination / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / file, destination / file)


def _checksum(family: Family, folder: Path) -> str:
    listing = "".join(f"{file_digest(folder / file)}  {file}\n" for file in _present(family, folder))
    return hashlib.sha256(listing.encode()).hexdigest()
