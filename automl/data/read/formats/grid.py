"""From a grid of cells, as a text file or a sheet has it, to a table with named columns."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from automl.data.read.table import Table, column_names
from automl.errors import InputError, counted
from automl.spec.definition import FileForm, Reading

HEAD_ROWS = 60

Rows = Sequence[Sequence[str]]


def known_form(path: Path, reading: Reading) -> tuple[FileForm | None, str]:
    """The form that a study has stored for these very bytes, and their checksum."""
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()[:32]
    return next((form for form in reading.forms if form.checksum == checksum), None), checksum


def guess_header(place: str, head: Rows) -> int:
    """The first row that is about as full as the rows below it. Those above it are titles."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    used = [i for i, count in enumerate(filled) if count]
    if not used:
        raise InputError(f"{place} is empty. Give a table with a header row.")
    width = Counter(len(head[i]) for i in reversed(used)).most_common(1)[0][0]
    fullest = max(filled[i] for i in used if len(head[i]) == width)
    return next(i for i in used if len(head[i]) >= fullest and filled[i] >= min(fullest, max(2, 0.6 * fullest)))


def table_below(
    place: str, head: Rows, body: pd.DataFrame, form: FileForm, notes: Sequence[str], is_whole: bool = True
) -> Table:
    """Name the columns after the header, and drop those of a whole file that are empty and have no name."""
    header = head[form.header]
    body = body if body.shape[1] else pd.DataFrame(columns=range(len(header)), dtype="str")
    used = [
        i for i, name in enumerate(header) if name.strip() or not is_whole or (body.iloc[:, i].str.strip() != "").any()
    ]
    frame = body.iloc[:, used].set_axis(column_names(place, [header[i] for i in used]), axis=1)
    if titles := sum(any(row) for row in head[: form.header]):
        notes = [*notes, f"{place}: skipped {counted(titles, 'title row', 'title rows')} above the header."]
    return Table(frame, place, form, tuple(notes))
