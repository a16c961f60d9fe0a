"""The red and white wines of Cortez et al."""

import hashlib
import zipfile
from pathlib import Path

import pandas as pd

from automl.data.published.download import download
from automl.data.read.cache import cached
from automl.data.read.formats.files import read_table
from automl.data.read.raw import Raw
from automl.data.read.table import Table
from automl.errors import InputError
from automl.spec.definition import Reading

URL = "https://archive.ics.uci.edu/static/public/186/wine+quality.zip"
SHA256 = {
    "red": "4a402cf041b025d4566d954c3b9ba8635a3a8a01e039005d97d6a710278cf05e",
    "white": "76c3f809815c17c07212622f776311faeb31e87610d52c26d87d6e361b169836",
}


def read(local: Path | None, reading: Reading) -> list[Raw]:
    if local and local.is_file():
        return [Raw(read_table(local, reading=reading))]
    folder = local or cached("wine", SHA256, _download)
    frames = [read_table(folder / f"winequality-{kind}.csv").frame.assign(type=kind) for kind in SHA256]
    return [Raw(Table(pd.concat(frames, ignore_index=True), "wine"))]


def _download(folder: Path) -> None:
    remedy = "Get winequality-red.csv and winequality-white.csv another way, and pass their folder as --data."
    download(URL, folder / "wine.zip", remedy)
    for kind, expected in SHA256.items():
        name = f"winequality-{kind}.csv"
        try:
            with zipfile.ZipFile(folder / "wine.zip") as archive, archive.open(name) as member:
                content = member.read(2**24)
        except zipfile.BadZipFile, KeyError:
            content = b""
        if hashlib.sha256(content).hexdigest() != expected:
            raise InputError(f"{URL} does not hold the published {name}. {remedy}")
        (folder / name).write_bytes(content)
