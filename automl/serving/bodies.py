"""The body of a request to `/predict`, as rows."""

import json
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from starlette.exceptions import HTTPException

from automl.data.inputs.pixels import IMAGE
from automl.data.inputs.rows import lone_text
from automl.data.read.dicts import Row
from automl.data.read.formats import delimited
from automl.data.read.formats.files import Parts
from automl.errors import InputError
from automl.serving import limits
from automl.serving.served import Served
from automl.spec.encoding import TableEncoding

JSON, CSV = "application/json", "text/csv"


class Body(NamedTuple):
    rows: list[Row]
    blank: tuple[int, ...] = ()  # a file's rows that ask nothing
    notes: tuple[str, ...] = ()


def read_body(served: Served, content: bytes, media_type: str, encoding: str | None) -> Body:
    if media_type == JSON:
        return Body(_json_rows(content))
    if media_type == CSV:
        return _csv(served, content, encoding)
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


def _json_rows(content: bytes) -> list[Row]:
    document = parsed(content)
    if not isinstance(document, dict) or list(document) != ["rows"] or not isinstance(document["rows"], list):
        raise InputError('The body must be {"rows": [{"column": value}]}, and options go in the query.')
    if not document["rows"]:
        raise InputError("The body has no rows. Give at least one.")
    for number, row in enumerate(document["rows"]):
        if not isinstance(row, dict):
            raise InputError(f'Row {number} is not an object. Write it as {{"column": value}}.')
    return document["rows"]


def _csv(served: Served, content: bytes, encoding: str | None) -> Body:
    """Through the reader of files, which reads them more than once."""
    inputs = served.predictor.encoding
    rows: list[Row] = []
    blank: list[int] = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "The body")
        path.write_bytes(content)
        for table in Parts(path, encoding, lone_text(inputs) if isinstance(inputs, TableEncoding) else None, delimited):
            limits.check_count(len(rows) + len(table.frame), limits.ROWS, "rows")
            blank += (len(rows) + np.flatnonzero(table.blank_rows())).tolist()
            rows += table.frame.to_dict("records")
    return Body(rows, tuple(blank), table.notes)
