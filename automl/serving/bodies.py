"""The body of a request to `/predict`, as rows."""

import functools
import json
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow
from starlette.exceptions import HTTPException

from automl.data.columns import KINDS
from automl.data.inputs.pixels import IMAGE
from automl.data.inputs.rows import lone_text
from automl.data.read.dicts import Row
from automl.data.read.formats import delimited
from automl.data.read.formats.files import Parts
from automl.data.read.numbers import file_decimal
from automl.data.read.table import Table
from automl.errors import InputError
from automl.serving import limits
from automl.serving.served import Served
from automl.spec.encoding import TableEncoding

JSON, CSV = "application/json", "text/csv"


class Body(NamedTuple):
    rows: list[Row]
    blank: tuple[int, ...] = ()  # where a file had blank rows, which are left out
    notes: tuple[str, ...] = ()


def read_body(served: Served, content: bytes, media_type: str, encoding: str | None) -> Body:
    if media_type == JSON:
        return Body(_json_rows(content, served.columns[0].name))
    if media_type == CSV:
        try:
            return _csv(served, content, encoding)
        finally:
            pyarrow.default_memory_pool().release_unused()  # else each thread keeps its largest blocks
    if served.takes_images and (media_type.startswith("image/") or media_type == "application/octet-stream"):
        return Body([{IMAGE: content}])
    others = f"{CSV} or an image's type" if served.takes_images else f"or {CSV}"
    raise HTTPException(415, f"This model takes the Content-Type {JSON}, {others}. Set that header.")


def parsed(content: bytes) -> Any:
    """NaN is no JSON, but Python writes it for a missing number."""
    try:
        return json.loads(content, parse_constant=lambda word: None if word == "NaN" else word)
    except ValueError as error:
        raise HTTPException(400, f"The body is not JSON: {error}.") from None


def _json_rows(content: bytes, column: str) -> list[Row]:
    document = parsed(content)
    if not isinstance(document, dict) or list(document) != ["rows"] or not isinstance(document["rows"], list):
        raise InputError(f'The body must be {{"rows": [{{"{column}": ...}}]}}, and options go in the query.')
    for number, row in enumerate(document["rows"]):
        if not isinstance(row, dict):
            raise InputError(f'Row {number} is not an object. Write it as {{"{column}": ...}}.')
    return document["rows"]


def _csv(served: Served, content: bytes, encoding: str | None) -> Body:
    """Through the reader of files, which reads them more than once."""
    inputs = served.predictor.encoding
    lone = lone_text(inputs) if isinstance(inputs, TableEncoding) else None
    rows: list[Row] = []
    blank: list[int] = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "The body")
        path.write_bytes(content)
        for table in Parts(path, encoding, lone, functools.partial(delimited.parts, check=limits.check_file)):
            before, is_blank = len(rows) + len(blank), table.blank_rows()
            limits.ROWS.check(before + len(is_blank))
            blank += (before + np.flatnonzero(is_blank)).tolist()
            rows += table.frame[~is_blank].to_dict("records")
        return Body(rows, tuple(blank), (*table.notes, *_on_spelling(served, table)))


def _on_spelling(served: Served, table: Table) -> list[str]:
    trained = {column.decimal or "." for column in served.columns if KINDS[column.kind].is_number}
    if not trained or (decimal := file_decimal(table)) in (None, *trained):
        return []
    return [f"The body has the decimal mark {decimal!r}, and training had not. A cell such as 1.500 is read as then."]
