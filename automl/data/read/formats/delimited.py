"""A text file of separated values, packed or not: its encoding, its separator and its header."""

import bz2
import codecs
import gzip
import io
import itertools
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import pyarrow as pa

from automl.data.read.formats import grid, records
from automl.data.read.table import PART_CELLS, Table, check_size, check_unpacked
from automl.errors import InputError
from automl.spec.definition import FileForm, Reading

MAX_BYTES = 8 * 2**30  # after unpacking

_SPREADSHEET_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # free detection misreads mostly numeric text
_BLOCK = 2**22
# Signs of escaping that ordinary CSV cannot hold, where a quote ends its cell or is doubled.
_ESCAPED_QUOTE = re.compile(
    rb'\\"(?!"| *([,;\t|\r\n]|\Z))'  # \" with more text after it
    rb'|[^\\"]\\"[^"]*\\""[,;\t|\r\n]'  # \"words\" at the end of a cell
)
_QUOTED_CELL = re.compile(r'(?<![^,;\t|\r\n])"(?:[^"]++|"")*+"?')
_NO_SEPARATOR = "\x1f"
_COMMA_NUMBER = re.compile(r"\s*([+-]?[\d.]+(,\d+)?)?\s*")


@dataclass
class _Scan:
    """What one pass over a file's bytes shows."""

    sample: bytes = b""  # the first block that is not ASCII
    lines: int = 0
    has_escapes: bool = False
    ends_in_quote: bool = False


def read(path: Path, encoding: str | None, reading: Reading) -> Table:
    scan = _scan(path)
    form, checksum = grid.known_form(path, reading)
    form = form or _guess_form(path, scan, encoding, reading).replace(checksum=checksum)
    file = _File(path, form, encoding)
    check_size(path.name, scan.lines, file.width)  # before a cell is in memory
    body = pa.concat_tables(file.cells())
    if reading.inspects_quotes:
        _check_closed(path, body, scan)
    return file.table(body)


def parts(
    path: Path, encoding: str | None, lone_text: str | None, check: Callable[[int, int], None] | None = None
) -> Callable[[], Iterator[Table]]:
    """`check` is told the numbers of lines and columns, before a cell is in memory."""
    scan = _scan(path)
    form = _guess_form(path, scan, encoding, Reading(), lone_text)

    def read_parts() -> Iterator[Table]:
        file = _File(path, form, encoding)
        if check:
            check(scan.lines, file.width)
        size, last = max(100, PART_CELLS // file.width), pa.table({})
        for cells in file.cells():
            for start in range(0, len(cells), size):
                last = cells[start : start + size]
                yield file.table(last, is_whole=False)
        _check_closed(path, last, scan)

    return read_parts


class _File:
    """One pass over a file in a given form, with the notes so far."""

    def __init__(self, path: Path, form: FileForm, encoding: str | None) -> None:
        self._path, self._form, self._is_guessed = path, form, encoding is None
        self._lines = _first_lines(path, form.codec)
        self._head = records.rows_of(path.name, self._lines, form)
        self._short_rows, self._first_short = 0, 0
        self.width = len(self._head[form.header])

    def cells(self) -> Iterator[pa.Table]:
        form = self._form
        if self.width == 1:  # an empty line is then a row, above the header too
            form = form.replace(header=next(i for i, line in enumerate(self._lines) if line.strip()))
        with _open(self._path) as stream:
            for batch in records.batches(stream, form, self.width):
                if batch.too_long:
                    raise InputError(
                        f"{self._path.name}, line {self._line_of(batch.too_long[0].text)}: "
                        f"{batch.too_long[0].actual_columns} values stand under a header of {self.width}. "
                        f"Correct that row; a value that holds {form.separator!r} needs quotes."
                    )
                if batch.short and not self._short_rows:
                    self._first_short = self._line_of(batch.short[0].text)
                self._short_rows += len(batch.short)
                yield batch.cells

    def table(self, cells: pa.Table, is_whole: bool = True) -> Table:
        name, notes = self._path.name, []
        if self._form.codec == "cp1252" and self._is_guessed:
            notes.append(f"{name}: read as Windows-1252. If letters look wrong, pass --encoding.")
        if self._short_rows:
            count = f"{self._short_rows:,} rows end early, from line {self._first_short}"
            notes.append(f"{name}: {count}. Their last cells count as empty.")
        return grid.table_below(name, self._head, cells.to_pandas(), self._form, notes, is_whole)

    def _line_of(self, row: str) -> int:
        start = re.split("[\r\n]", row)[0]
        with io.TextIOWrapper(_open(self._path), self._form.codec) as text:
            return next((number for number, line in enumerate(text, 1) if line.rstrip("\n") == start), 0)


def _scan(path: Path) -> _Scan:
    check_unpacked(path.name, path.stat().st_size, MAX_BYTES)
    scan, size = _Scan(), 0
    with _open(path) as stream:
        while block := stream.read(_BLOCK) + stream.readline(_BLOCK):
            size += len(block)
            check_unpacked(path.name, size, MAX_BYTES)
            if not scan.sample and not block.isascii():
                scan.sample = block[: len(block) // 2 * 2] if b"\0" in block else block
            scan.lines += max(block.count(b"\n"), block.count(b"\r"))
            scan.has_escapes = scan.has_escapes or (b'\\"' in block and bool(_ESCAPED_QUOTE.search(block)))
            if end := block.rstrip(b"\r\n\0 "):
                scan.ends_in_quote = end.endswith(b'"')
    return scan


def _check_closed(path: Path, cells: pa.Table, scan: _Scan) -> None:
    """A quote that opens a row's last cell and is never closed takes all later rows into that cell."""
    last = cells.columns[-1][-1].as_py() if len(cells) else ""
    if len(last.strip().splitlines()) > 1 and not scan.ends_in_quote:
        raise InputError(f"{path.name}: the quote before {last.splitlines()[0][:40]!r} is never closed. Close it.")


def _guess_form(
    path: Path, scan: _Scan, encoding: str | None, reading: Reading, lone_text: str | None = None
) -> FileForm:
    """Under a header that is only `lone_text`, every mark is part of a text."""
    codec = _codec(path, scan.sample, encoding)
    lines = _first_lines(path, codec)
    if any("\0" in line for line in lines):
        raise InputError(f"{path.name} is not text. Give a CSV, TSV, Parquet or xlsx file, or pass --encoding.")
    escape = "\\" if scan.has_escapes and reading.inspects_quotes else None
    is_lone = lone_text and lines and lines[0].strip().strip('"').casefold() == lone_text.casefold()
    form = FileForm(checksum="", codec=codec, separator=_NO_SEPARATOR if is_lone else _separator(lines), escape=escape)
    head = records.rows_of(path.name, lines, form)
    if not head and any(line.strip() for line in lines):
        raise InputError(f"{path.name}: a quote in its first line is never closed. Close it.")
    return form.replace(header=grid.guess_header(path.name, head), closes_quotes=not reading.inspects_quotes)


def _separator(lines: list[str]) -> str:
    import clevercsv  # slow to import, and a server may never be sent a file

    if lines and not re.search("[,;\t|]", lines[0]) and all(map(_COMMA_NUMBER.fullmatch, lines[1:])):
        return ";"  # a single column of numbers, whose commas separate nothing
    lines = _QUOTED_CELL.sub('"x"', "".join(lines)).splitlines()  # whose own lines and marks would mislead
    # The end of the sample is past any title, and the detector is slow on long input.
    sample = "".join(line.rstrip("\r\n")[:2000] + "\n" for line in lines[-20:])
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"]) if sample.strip() else None
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _first_lines(path: Path, codec: str) -> list[str]:
    with io.TextIOWrapper(_open(path), codec, newline="") as text:
        return list(itertools.islice(iter(lambda: text.readline(_BLOCK), ""), 4 * grid.HEAD_ROWS))


def _codec(path: Path, sample: bytes, encoding: str | None) -> str:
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
