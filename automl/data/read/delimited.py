"""A text file of separated values, packed or not: its encoding, its separator and its header."""

import bz2
import codecs
import gzip
import io
import itertools
import lzma
import zipfile
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import clevercsv
import pyarrow as pa

from automl.data.read import grid, records
from automl.data.read.table import Table, check_size, check_unpacked
from automl.errors import InputError
from automl.spec.definition import FileForm

MAX_BYTES = 8 * 2**30  # after unpacking

_SPREADSHEET_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # free detection misreads mostly numeric text
_BLOCK = 2**22


def check_bytes(path: Path) -> None:
    check_unpacked(path.name, path.stat().st_size, MAX_BYTES)


def read(path: Path, checksum: str, form: FileForm | None, encoding: str | None) -> Table:
    form = form or _guess_form(path, checksum, encoding)
    notes = []
    if form.codec == "cp1252" and encoding is None:
        notes.append(f"{path.name}: read as Windows-1252. If letters look wrong, pass --encoding.")
    head = records.rows_of(path.name, _first_lines(path, form.codec), form)
    width = len(head[form.header])

    parts, short, first_short = [], 0, None
    with _open(path) as stream:
        for batch in records.batches(path.name, stream, form, width):
            parts.append(batch.cells)
            short, first_short = short + batch.short_rows, first_short or batch.first_short_line
    if short:
        notes.append(
            f"{path.name}: {short:,} rows end early, from line {first_short}. Their last cells count as empty."
        )
    body = pa.concat_tables(parts).to_pandas()
    check_size(path.name, *body.shape)
    return grid.table_below(path.name, head, body, form, notes)


def _guess_form(path: Path, checksum: str, encoding: str | None) -> FileForm:
    codec = _codec(path, encoding)
    lines = _first_lines(path, codec)
    if any("\0" in line for line in lines):
        raise InputError(f"{path.name} is not text. Give a CSV, TSV, Parquet or xlsx file, or pass --encoding.")
    # The end of the sample is past any title, and the detector is slow on long input.
    sample = "".join(line.rstrip("\r\n")[:2000] + "\n" for line in lines[-20:])
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"]) if sample.strip() else None
    separator = dialect.delimiter if dialect and dialect.delimiter else ","
    form = FileForm(checksum=checksum, codec=codec, separator=separator)
    return form.replace(header=grid.guess_header(path.name, records.rows_of(path.name, lines, form)))


def _first_lines(path: Path, codec: str) -> list[str]:
    with io.TextIOWrapper(_open(path), codec, newline="") as text:
        return list(itertools.islice(iter(lambda: text.readline(_BLOCK), ""), 4 * grid.HEAD_ROWS))


def _codec(path: Path, encoding: str | None) -> str:
    """The file's encoding. The same pass over its bytes enforces the size limit."""
    size, sample = 0, b""
    with _open(path) as stream:
        while block := stream.read(_BLOCK) + stream.readline(_BLOCK):
            size += len(block)
            check_unpacked(path.name, size, MAX_BYTES)
            if not sample and not block.isascii():
                sample = block[: len(block) // 2 * 2] if b"\0" in block else block
    if encoding is None:
        guess = charset_normalizer.from_bytes(sample, cp_isolation=_SPREADSHEET_ENCODINGS, threshold=1.0).best()
        if guess is None:
            raise InputError(f"{path.name} is in no usual text encoding. Name it with --encoding.")
        encoding = guess.encoding
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8, cp1252, cp1251 or shift_jis.") from None
    return "utf-8-sig" if name == "utf-8" else name


def _open(path: Path) -> IO[bytes]:
    suffix = path.suffix.lower()
    if suffix != ".zip":
        opener: Any = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}.get(suffix, open)
        return opener(path, "rb")
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(members) != 1:
            raise InputError(f"{path.name} holds {len(members)} files. Unpack it and name the table.")
        return archive.open(members[0])
