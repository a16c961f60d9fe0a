"""An encoder's files: on the model hub, in a user's folder, in a study or in an export. A checksum names them."""

import contextlib
import functools
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from automl.data.encoders import families
from automl.data.encoders.families import CONFIG, FAMILIES, WEIGHTS, checksum_of, in_memory
from automl.data.read.cache import cached
from automl.errors import AutoMLError, InputError
from automl.paths import given_path
from automl.spec.contents import Encoder, Family

_CARD, _ONNX = "README.md", "model.onnx"


def find(family: Family, wanted: str | None) -> Encoder:
    """For a new study: the default, a folder, or a name on the hub as it stands today. Raises OutOfReach."""
    revision, is_folder = None, bool(wanted) and given_path(wanted or "").is_dir()
    if is_folder:
        folder = given_path(wanted or "").resolve()
        name = folder.name
    else:
        name = wanted or FAMILIES[family].default
        folder = _newest(family, name)
        revision = folder.name
    _check_family(family, folder, name)
    checksum = _checksum(family, folder)
    graph, parameters = families.as_onnx(family, folder, name)
    if checksum not in in_memory:
        in_memory[checksum] = families.started(family, folder, name, graph)
    card = (folder / _CARD).read_text("utf-8", "replace") if (folder / _CARD).is_file() else ""
    licence = re.search(r"^license: *([\w.+-]+)", card, re.MULTILINE)
    encoder = Encoder(
        name=name,
        revision=revision,
        checksum=checksum,
        family=family,
        size=in_memory[checksum].size,
        parameters=parameters,
        licence=licence[1] if licence else None,
    )
    if is_folder:
        cached("encoder", checksum, lambda copy: families.copy(FAMILIES[family].files, folder, copy))
    return encoder


def loaded(encoder: Encoder) -> Any:
    """The running model: that of an export which was loaded, else from where the encoder came from."""
    if encoder.checksum not in in_memory:
        folder = _verified_folder(encoder)
        graph, _ = families.as_onnx(encoder.family, folder, encoder.name)
        in_memory[encoder.checksum] = families.started(encoder.family, folder, encoder.name, graph)
    return in_memory[encoder.checksum]


def export(encoder: Encoder, destination: Path) -> str:
    """Write it with ONNX in place of its weights, and return the checksum of that."""
    folder, settings = _verified_folder(encoder), FAMILIES[encoder.family].settings
    families.copy(settings, folder, destination)
    (destination / _ONNX).write_bytes(families.as_onnx(encoder.family, folder, encoder.name)[0])
    return checksum_of((*settings, _ONNX), destination)


def load_exported(encoder: Encoder, folder: Path, checksum: str | None) -> None:
    if checksum_of((*FAMILIES[encoder.family].settings, _ONNX), folder) != checksum:
        raise InputError(f"{folder} does not hold the files of {encoder.name} that were exported. Export again.")
    if encoder.checksum not in in_memory:
        in_memory[encoder.checksum] = families.started(encoder.family, folder, encoder.name, folder / _ONNX)


def pack(encoders: Iterable[Encoder]) -> bytes | None:
    """The files of those that came from a folder, for their study to hold."""
    own = [encoder for encoder in encoders if encoder.revision is None]
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for encoder in own:
            folder = _verified_folder(encoder)
            for file in families.present(FAMILIES[encoder.family].files, folder):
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
    before = hub.fetched_before(name, revision, WEIGHTS)
    if revision and before and all((before / file).exists() for file in (*own.files, _CARD)):
        return before
    try:
        _check_type(family, hub.fetch(name, revision, [CONFIG]), name)  # before gigabytes of something else
        return hub.fetch(name, revision, [CONFIG, _CARD, *own.files[1:]])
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

    before = hub.fetched_before(encoder.name, encoder.revision, WEIGHTS)
    if before and _checksum(encoder.family, before) == encoder.checksum:
        return before
    try:
        return hub.fetch(encoder.name, encoder.revision, FAMILIES[encoder.family].files)
    except AutoMLError as error:
        raise InputError(
            f"This study needs its encoder at revision {encoder.revision}. {str(error).rstrip('.')}. Run this where "
            "the hub is in reach, or use an export, which holds the encoder."
        ) from None


def _verified_folder(encoder: Encoder) -> Path:
    folder = _folder_of(encoder)
    if _checksum(encoder.family, folder) != encoder.checksum:
        raise InputError(f"{folder} does not hold the files of {encoder.name} that the model was trained with.")
    return folder


def _check_type(family: Family, folder: Path, name: str) -> None:
    found = None
    with contextlib.suppress(OSError, ValueError, AttributeError):
        found = json.loads((folder / CONFIG).read_bytes()).get("model_type")
    if found != family:
        own = FAMILIES[family]
        finding = f"is a model of the type {found!r}" if found else f"has no {CONFIG} that names a type of model"
        raise InputError(f"{name} {finding}. {own.option} takes one of the type {family!r}, such as {own.default}.")


def _check_family(family: Family, folder: Path, name: str) -> None:
    _check_type(family, folder, name)
    for file in (WEIGHTS, *FAMILIES[family].needed):
        if not (folder / file).is_file():
            raise InputError(f"{name} has no {file}, and no other format is read. Check {FAMILIES[family].option}.")


def _checksum(family: Family, folder: Path) -> str:
    return checksum_of(FAMILIES[family].files, folder)
