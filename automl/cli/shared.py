"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

Study = Annotated[str, Option(metavar="NAME", help="A stored study.")]
Storage = Annotated[
    str | None, Option(metavar="URL", help="SQLite or Postgres. Else AUTOML_STORAGE, else sqlite:///storage/automl.db.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
CsvOutput = Annotated[Path | None, Option(metavar="FILE.csv", help="Else standard output.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The text encoding, if not UTF-8, UTF-16 or cp1252.")]
