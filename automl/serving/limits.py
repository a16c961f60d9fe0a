"""What one request may hold. All is checked before an image is decoded or an encoder runs."""

from collections.abc import Sequence
from typing import NamedTuple

from starlette.exceptions import HTTPException

from automl.data.read import cells, uploads
from automl.data.read.dicts import Row, columns_of
from automl.errors import InputError
from automl.predictor.predictor import Options
from automl.serving.served import Served


class Limit(NamedTuple):
    most: int
    of: str
    status: int = 413

    def check(self, count: int) -> None:
        if count > self.most:
            raise HTTPException(
                self.status, f"The request has more than {self.most:,} {self.of}, the limit. Send it in parts."
            )


BYTES = Limit(16 * 2**20, "bytes")
ROWS = Limit(10_000, "rows", 422)  # these two are part of the schema
IMAGES = Limit(256, "images", 422)
PIXELS = Limit(64_000_000, "pixels")
CHARACTERS = Limit(1_000_000, "characters of text")  # that becomes n-grams or an encoder's features
EXPLAINED = Limit(200_000, "cells to explain")
LINES = Limit(100_000, "lines")  # of a CSV body, in which a row can have several
CELLS = Limit(5_000_000, "lines times columns")


def check_file(lines: int, columns: int) -> None:
    LINES.check(lines)
    CELLS.check(lines * columns)


def check_rows(served: Served, rows: Sequence[Row], options: Options) -> None:
    if not rows:
        raise InputError("The request has no rows. Give at least one.")
    ROWS.check(len(rows))
    if options.get("explain"):
        EXPLAINED.check(len(rows) * len(served.columns))
    if images := _cells(rows, served.image_columns):
        IMAGES.check(len(images))
        PIXELS.check(sum(map(uploads.count_pixels, images)))
    if texts := list(map(cells.text_of, _cells(rows, served.text_columns))):
        CHARACTERS.check(sum(map(len, texts)))
        CHARACTERS.check(sum(len(cells.category_of(text)) for text in texts))  # one character can stand for many


def _cells(rows: Sequence[Row], names: list[str]) -> list[object]:
    return [cell for column in columns_of(rows, names) for cell in column if cell] if names else []
