"""Images that stand in a row themselves. Text is base64 and never a path, so that JSON cannot name a file."""

import base64
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from automl.data.read import cells, images
from automl.spec.encoding import ImageEncoding

WANTED = "a whole image file in base64 (or, in Python, its bytes or its pathlib.Path)"
_DATA_URL = re.compile(r"^data:[\w/.+-]{0,50};base64,")


class Upload(NamedTuple):
    source: Path | bytes
    pixels: np.ndarray


def is_blank(cell: object) -> bool:
    return not isinstance(cell, bytes | Path) and cells.text_of(cell).lower() in cells.MISSING


def decoded(cell: object, encoding: ImageEncoding) -> Upload | None:
    try:
        source = _source(cell)
        return Upload(source, images.decode(source, encoding))
    except Exception:  # Pillow's readers raise many kinds on a damaged file
        return None


def count_pixels(cell: object) -> int:
    """From the header alone, and 0 where there is none."""
    try:
        return images.count_pixels(_source(cell))
    except Exception:  # as above
        return 0


def _source(cell: object) -> Path | bytes:
    return cell if isinstance(cell, Path | bytes) else base64.b64decode(_DATA_URL.sub("", cells.text_of(cell)))
