"""Print, and write CSV, so that users' text stays text: no terminal codes and no spreadsheet formulas."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from automl.writing import write_whole

if TYPE_CHECKING:
    import pandas as pd

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_HARMLESS = re.compile(r" *([+-]|[+-]?(\d[\d., ]*|[.,]\d+)([eE][+-]?\d+)?%?)\s*")


def plain(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def say(text: str = "") -> None:
    """A result."""
    print(plain(text))


def note(text: str) -> None:
    """Progress, a finding or an error."""
    print(plain(text), file=sys.stderr, flush=True)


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


def write_csv(frame: "pd.DataFrame", path: Path | None) -> None:
    safe = frame.rename(columns=defused)
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind == "O":
            safe.isetitem(position, safe.iloc[:, position].map(defused))
    text = safe.to_csv(index=False, lineterminator="\r\n" if path else "\n")
    if path:
        write_whole(path, text)
        note(f"Wrote {len(frame):,} rows to {path.absolute()}")
    else:
        sys.stdout.write(plain(text) if sys.stdout.isatty() else text)
