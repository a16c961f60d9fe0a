"""Print, and write CSV, so that users' text stays text: no terminal codes and no spreadsheet formulas."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from automl.writing import spooled, whole_file

if TYPE_CHECKING:
    import pandas as pd

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PASSWORD = re.compile(r":/+[^:/]*:(.+)@|password=([^& ]+)")
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_HARMLESS = re.compile(r" *([+-]|[+-]?(\d[\d., ]*|[.,]\d+)([eE][+-]?\d+)?%?)\s*")


def plain(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def without_passwords(text: str) -> str:
    """A URL can land in any message, when it is typed where no URL belongs."""
    for word in sys.argv[1:]:
        if found := _PASSWORD.search(word):
            typed = found[1] or found[2]
            for secret in (typed, repr(typed)[1:-1], re.sub("/+", "/", typed)):
                text = text.replace(f":{secret}@", ":***@").replace(f"password={secret}", "password=***")
    return text


def say(text: str = "") -> None:
    """A result."""
    print(plain(text))


def note(text: str) -> None:
    """Progress, a finding or an error."""
    print(plain(without_passwords(text)), file=sys.stderr, flush=True)


def aligned(rows: Iterable[Sequence[object]]) -> str:
    """Indented columns."""
    from rich.cells import cell_len

    cells = [[plain(str(cell)).replace("\n", "\\n") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    padded = ([cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)] for row in cells)
    return "\n".join(("  " + "  ".join(row)).rstrip() for row in padded)


def defused(cell: object) -> object:
    """Text that a spreadsheet would run gets an apostrophe in front. Numbers and a lone sign stay."""
    dangerous = isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell)
    return f"'{cell}" if dangerous else cell


def write_csv(frames: Iterable[pd.DataFrame], path: Path | None) -> None:
    """The parts of one table. Nothing is written unless all of them come."""
    rows = 0
    with whole_file(path) if path else spooled(sys.stdout) as file:
        for index, frame in enumerate(frames):
            text = _defused_frame(frame).to_csv(index=False, header=not index, lineterminator="\r\n" if path else "\n")
            file.write(plain(text) if not path and sys.stdout.isatty() else text)
            rows += len(frame)
    if path:
        note(f"Wrote {rows:,} rows to {path.absolute()}")


def _defused_frame(frame: pd.DataFrame) -> pd.DataFrame:
    safe = frame.rename(columns=defused)
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind == "O":
            safe.isetitem(position, safe.iloc[:, position].map(defused))
    return safe
