"""HASYv2, Thoma's handwritten symbols, in their first official fold."""

import hashlib
import io
import json
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from automl.data.published.decoded import decoded_images
from automl.data.published.download import download
from automl.data.read import images
from automl.data.read.cache import cached, file_stamp
from automl.data.read.raw import Raw
from automl.errors import InputError
from automl.spec.definition import Reading
from automl.spec.encoding import ImageEncoding

URL = "https://zenodo.org/record/259444/files/HASYv2.tar.bz2"
MD5 = "fddf23f36e24b5236f6b3a0880c778e3"
_FOLD = "classification-task/fold-1"
_IMAGE = ImageEncoding(height=32, width=32, channels=1)


def read(local: Path | None, reading: Reading) -> list[Raw]:
    def fill(folder: Path) -> None:
        if local:
            return _decode(local, folder)
        remedy = "Get HASYv2.tar.bz2 another way, and pass it or its unpacked folder as --data."
        archive = folder / "HASYv2.tar.bz2"
        download(URL, archive, remedy)
        if hashlib.md5(archive.read_bytes(), usedforsecurity=False).hexdigest() != MD5:
            raise InputError(f"{URL} is not the published archive: its checksum differs. {remedy}")
        _decode(archive, folder)
        archive.unlink()

    stamps = [file_stamp(path) for path in (local, local / _FOLD / "train.csv")] if local else MD5
    return decoded_images("hasy", cached("hasy", stamps, fill))


def _decode(copy: Path, folder: Path) -> None:
    pictures, lists = {}, {}
    try:
        for name, content in _files(copy):
            if name.suffix == ".png":
                pictures[name.name] = images.decode(content, _IMAGE)
            elif name.parent.match(_FOLD):
                lists[name.stem] = pd.read_csv(io.BytesIO(content), dtype="str", keep_default_na=False)
        labels = {part: list(lists[part]["latex"]) for part in ("train", "test")}
        for part in labels:
            np.save(folder / f"{part}.npy", [pictures[path.rpartition("/")[2]] for path in lists[part]["path"]])
    except (KeyError, OSError, EOFError, tarfile.TarError) as error:
        raise InputError(
            f"{copy} is not a whole copy of HASYv2 ({error}). It needs hasy-data and {_FOLD}. Check --data."
        ) from None
    (folder / "labels.json").write_text(json.dumps(labels))


def _files(copy: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    """Archives are read in memory, so no name or link inside one can reach the disk."""
    if copy.is_dir():
        for path in (*(copy / _FOLD).glob("*.csv"), *copy.glob("hasy-data/*.png")):
            yield PurePosixPath(path.as_posix()), path.read_bytes()
        if (copy / "hasy-data").is_dir():
            return
        copy = copy / "hasy-data.tar.gz"
    with tarfile.open(copy, "r|*") as archive:
        for member in archive:
            if member.isfile() and member.size < 2**26 and (content := archive.extractfile(member)):
                yield PurePosixPath(member.name), content.read()
