"""Read a table from a file. Text stays exactly as it was written."""

import hashlib
import lzma
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import python_calamine

from automl.data.read import delimited, workbook
from automl.data.read.table import Table, check_size, table_of
from automl.errors import InputError
from automl.spec.definition import FileForm

_DAMAGED = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile),
    *(pa.ArrowException, python_calamine.CalamineError),
)


def read_table(path: Path, encoding: str | None = None, known: Sequence[FileForm] = ()) -> Table:
    """A file that has one of the `known` forms is read in that form. The form of any other is guessed."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    suffix = path.suffix.lower()
    try:
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        reader = workbook if suffix in workbook.SUFFIXES else delimited
        reader.check_bytes(path)
        with path.open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()[:32]
        form = next((form for form in known if form.checksum == checksum), None)
        return replace(reader.read(path, checksum, form, encoding), is_known=form is not None)
    except UnicodeError:
        raise InputError(f"{path.name} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding.") from None
    except _DAMAGED as error:
        raise InputError(f"{path.name} cannot be read as a table: {error}. Save it again.") from None


def _read_parquet(path: Path) -> Table:
    metadata = pyarrow.parquet.read_metadata(path)
    check_size(path.name, metadata.num_rows, metadata.num_columns)
    frame = pd.read_parquet(path)
    return table_of(frame.reset_index() if any(frame.index.names) else frame, path.name)
