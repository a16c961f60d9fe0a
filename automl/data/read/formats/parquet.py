"""Parquet: one file, or a folder of them that may be partitioned."""

import functools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

from automl.data.read.table import PART_CELLS, Table, check_size, table_of
from automl.paths import entries
from automl.spec.definition import Reading

_NAME = re.compile(r".*\.(parquet|pq|parq)(\.(gzip|snappy|zstd|zst|brotli|lz4))?", re.IGNORECASE)


def holds(path: Path) -> bool:
    if path.is_dir():
        return bool(_files(path))
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_NAME.fullmatch(path.name)) or file.read(5) == b"PAR1\x15"


def read(path: Path, encoding: str | None, reading: Reading) -> Table:
    dataset = _dataset(path)
    check_size(path.name, dataset.count_rows(), len(dataset.schema))
    return _table(path, dataset.to_table())


def parts(path: Path, encoding: str | None, lone_text: str | None) -> Callable[[], Iterator[Table]]:
    return functools.partial(_parts, path)


def _parts(path: Path) -> Iterator[Table]:
    dataset, start = _dataset(path), 0
    size = max(100, PART_CELLS // len(dataset.schema))
    for batch in dataset.to_batches(batch_size=size, batch_readahead=1, fragment_readahead=1):
        yield _table(path, pa.table(batch), start, dataset.count_rows())
        start += len(batch)


def _files(folder: Path) -> list[Path]:
    """Those in the folder and in its partitions, such as `year=2024`."""
    found = []
    for path in entries(folder):
        if "=" in path.name and path.is_dir():
            found += _files(path)
        elif _NAME.fullmatch(path.name) and not path.name.startswith((".", "_")):
            found += _files(path) if path.is_dir() else [path]
    return found


def _dataset(path: Path) -> pyarrow.dataset.Dataset:
    if path.is_file():
        return pyarrow.dataset.dataset(path, format="parquet")
    files = _files(path)
    keys = dict.fromkeys(
        part.partition("=")[0] for file in files for part in file.relative_to(path).parent.parts if "=" in part
    )
    # Files differ where a column was empty or came later, and a partition's value is text, as in a CSV file.
    own = pa.unify_schemas(list(map(pyarrow.parquet.read_schema, files)), promote_options="permissive")
    partitions = pa.schema([(key, pa.string()) for key in keys if key not in own.names])
    return pyarrow.dataset.dataset(
        list(map(str, files)),
        pa.schema([*own, *partitions], own.metadata),
        format="parquet",
        partitioning=pyarrow.dataset.partitioning(partitions, flavor="hive"),
        partition_base_dir=str(path),
    )


def _table(path: Path, rows: pa.Table, start: int = 0, total: int | None = None) -> Table:
    """A named index is a column, unless it repeats one."""
    frame = rows.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype(), pa.int32(): pd.Int32Dtype()}.get)
    for index in (rows.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict):  # a range, which is stored as its ends alone and so fits only the whole file
            values = pd.RangeIndex(index["start"], index["stop"], index["step"], name=index["name"])
            if len(values) == (total or len(frame)):
                frame.index = values[start : start + len(frame)]
    own = [name for name in frame.index.names if name and name not in frame.columns]
    return table_of(frame.reset_index(own) if own else frame, path.name)
