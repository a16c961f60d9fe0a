"""One file for each kind of column: how to detect it, read it, fit its encoding and apply that.

A new kind is a file here and an entry in `KINDS`.
"""

from automl.data.columns import category, clock, date, duration, image, number, sparse, tags, text
from automl.data.columns.kind import Kind, Sample

# The first that detects a column gets it. A column that none detects is an id.
KINDS: dict[str, Kind] = {
    "image": image.KIND,
    "sparse row": sparse.KIND,
    "date": date.KIND,
    "number": number.KIND,
    "time of day": clock.KIND,
    "duration": duration.KIND,
    "tags": tags.KIND,
    "category": category.KIND,
    "text": text.KIND,
}


def detect(sample: Sample) -> str | None:
    return next((name for name, kind in KINDS.items() if kind.detect(sample)), None)
