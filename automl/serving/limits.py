"""What one request may hold. All is checked before an image is decoded or an encoder runs."""

from collections.abc import Sequence

from starlette.exceptions import HTTPException

from automl.data.read import uploads
from automl.data.read.dicts import Row, cells_of
from automl.serving.served import Served

BODY_BYTES = 16 * 2**20
ROWS = 10_000
IMAGES = 256
PIXELS = 64_000_000  # of all its images together
CHARACTERS = 1_000_000  # of all its texts that become n-grams or an encoder's features


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        status = 422 if what in ("rows", "images") else 413  # those two are part of the schema
        raise HTTPException(status, f"The request has more than {limit:,} {what}, the limit. Send it in parts.")


def check_rows(served: Served, rows: Sequence[Row]) -> None:
    check_count(len(rows), ROWS, "rows")
    image_columns = served.image_columns
    images = [cell for name in image_columns for cell in cells_of(rows, name) if cell]
    check_count(len(images), IMAGES, "images")
    check_count(sum(map(uploads.count_pixels, images)), PIXELS, "pixels")
    contents = [column.name for column in served.columns if column.vocabulary or column.embedding]
    texts = (cell for name in contents if name not in image_columns for cell in cells_of(rows, name))
    check_count(sum(len(str(text)) for text in texts), CHARACTERS, "characters of text")
