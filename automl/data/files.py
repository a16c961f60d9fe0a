"""Read a table from a file. Text stays exactly as it was written."""

import bz2
import codecs
import csv
import datetime
import gzip
import io
import itertools
import lzma
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import clevercsv
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import python_calamine

from automl.data.table import Table, check_size, column_names, table_of
from automl.errors import InputError, counted

MAX_BYTES = 8 * 2**30  # after unpacking
MAX_WORKBOOK_BYTES = 2**30

_SPREADSHEET_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # free detection misreads mostly numeric text
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_HEAD_ROWS = 60
_BLOCK = 2**22
_DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException, csv.Error)


def read_table(path: Path, encoding: str | None = None) -> Table:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    suffix = path.suffix.lower()
    try:
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        return _read_workbook(path) if suffix in _WORKBOOKS else _read_text(path, encoding)
    except UnicodeError:
        raise InputError(f"{path.name} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding.") from None
    except (*_DAMAGED, python_calamine.CalamineError) as error:
        raise InputError(f"{path.name} cannot be read as a table: {error}. Save it again.") from None


def _read_parquet(path: Path) -> Table:
    metadata = pyarrow.parquet.read_metadata(path)
    check_size(path.name, metadata.num_rows, metadata.num_columns)
    frame = pd.read_parquet(path)
    return table_of(frame.reset_index() if any(frame.index.names) else frame, path.name)


def _read_workbook(path: Path) -> Table:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_bytes(path, sum(member.file_size for member in archive.infolist()), MAX_WORKBOOK_BYTES)
    workbook = python_calamine.CalamineWorkbook.from_path(path)
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names]
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    check_size(path.name, sheet.height, sheet.width)
    rows = [[_cell_text(cell) for cell in row] for row in sheet.to_python()]
    header = _header_row(path, rows[:_HEAD_ROWS])
    notes = [f"{path.name}: read the largest sheet, {sheet.name!r}."] if len(sheets) > 1 else []
    return _tidy(path, rows[header], pd.DataFrame(rows[header + 1 :], dtype="str"), ",", header, notes)


def _cell_text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)


def _read_text(path: Path, encoding: str | None) -> Table:
    codec = _codec(path, encoding)
    notes = [f"{path.name}: read as Windows-1252. If letters look wrong, pass --encoding."] * (
        codec == "cp1252" and encoding is None
    )
    with io.TextIOWrapper(_open(path), codec, newline="") as text:
        lines = list(itertools.islice(iter(lambda: text.readline(_BLOCK), ""), 4 * _HEAD_ROWS))
    if any("\0" in line for line in lines):
        raise InputError(f"{path.name} is not text. Give a CSV, TSV, Parquet or xlsx file, or pass --encoding.")
    # The end of the sample is past any title, and the detector is slow on long input.
    sample = "".join(line.rstrip("\r\n")[:2000] + "\n" for line in lines[-20:])
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"]) if sample.strip() else None
    separator = dialect.delimiter if dialect and dialect.delimiter else ","

    reader = csv.reader(lines, delimiter=separator)
    head = [(row, reader.line_num) for row in itertools.islice(reader, _HEAD_ROWS)]
    header = _header_row(path, [row for row, _ in head])
    names, header_end = head[header]
    check_size(path.name, 1, len(names))
    with _open(path) as stream:
        body = _parse(stream, codec, separator, len(names), header_end)
    if body is None:
        body, short = _parse_ragged(path, codec, separator, len(names), header_end)
        notes += short
    check_size(path.name, *body.shape)
    return _tidy(path, names, body, separator, sum(any(row) for row, _ in head[:header]), notes)


def _codec(path: Path, encoding: str | None) -> str:
    """The file's encoding. The same pass over its bytes enforces the size limit."""
    _check_bytes(path, path.stat().st_size, MAX_BYTES)
    size, sample = 0, b""
    with _open(path) as stream:
        while block := stream.read(_BLOCK) + stream.readline(_BLOCK):
            _check_bytes(path, size := size + len(block), MAX_BYTES)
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


def _parse(stream: IO[bytes], codec: str, separator: str, width: int, skip: int) -> pd.DataFrame | None:
    """The rows below the header, or None when they differ in length."""
    names = [str(i) for i in range(width)]
    try:
        return pyarrow.csv.read_csv(
            stream,
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=skip,
                encoding="utf8" if codec == "utf-8-sig" else codec,
                block_size=4 * _BLOCK,
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ).to_pandas()
    except pa.ArrowInvalid:
        return None


def _parse_ragged(path: Path, codec: str, separator: str, width: int, skip: int) -> tuple[pd.DataFrame, list[str]]:
    """Spreadsheets leave out a row's last cells when those are empty, which the quick parser refuses."""
    short: list[int] = []

    def evened(reader: Any) -> Iterator[list[str]]:
        for row in reader:
            if any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"{path.name}, line {skip + reader.line_num}: {len(row)} values stand under a header of {width}. "
                    f"Correct that row; a value that holds {separator!r} needs quotes."
                )
            if len(row) < width and any(cell.strip() for cell in row):
                short.append(skip + reader.line_num)
            yield row[:width] + [""] * (width - len(row))

    with io.TextIOWrapper(_open(path), codec, newline="") as text:
        rows = evened(csv.reader(itertools.islice(text, skip, None), delimiter=separator))
        batches = iter(lambda: list(itertools.islice(rows, 1 + 1_000_000 // width)), [])
        frames = [pd.DataFrame(batch, dtype="str") for batch in batches]
    notes = (
        [f"{path.name}: {len(short):,} rows end early, from line {short[0]}. Their last cells count as empty."]
        if short
        else []
    )
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(), notes


def _header_row(path: Path, rows: Sequence[Sequence[str]]) -> int:
    """The first row that is about as full as the rows below it. Those above it are titles."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    used = [i for i, count in enumerate(filled) if count]
    if not used:
        raise InputError(f"{path.name} is empty. Give a table with a header row.")
    width = Counter(len(rows[i]) for i in reversed(used)).most_common(1)[0][0]
    fullest = max(filled[i] for i in used if len(rows[i]) == width)
    return next(i for i in used if len(rows[i]) >= fullest and filled[i] >= min(fullest, max(2, 0.6 * fullest)))


def _tidy(
    path: Path, header: Sequence[str], body: pd.DataFrame, separator: str, titles: int, notes: list[str]
) -> Table:
    """Name the columns, and drop empty rows and empty unnamed columns."""
    if body.empty:
        raise InputError(f"{path.name} has a header and no rows. Give a table with rows.")
    empty = body.index
    for position in range(body.shape[1]):
        empty = empty[(body.iloc[:, position][empty].str.strip() == "").to_numpy()]
    if len(empty):
        body = body.drop(empty).reset_index(drop=True)
    used = [i for i, name in enumerate(header) if name.strip() or (body.iloc[:, i].str.strip() != "").any()]
    if titles:
        notes.append(f"{path.name}: skipped {counted(titles, 'title row', 'title rows')} above the header.")
    frame = body.iloc[:, used].set_axis(column_names(path.name, [header[i] for i in used]), axis=1)
    return Table(frame, path.name, separator, tuple(notes))


def _check_bytes(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{path.name} holds more than {limit // 2**30} GiB, the limit. Take a sample of its rows.")
