"""Photographs. Each becomes a row of a pretrained encoder's features.

They are found, checked and recognised as `pixels` does it, by thumbnails.
"""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from automl.data.bags.rows import Inputs
from automl.data.copies import Key
from automl.data.encoders.allowance import Allowance
from automl.data.encoders.contents import Contents, embedded, key_of
from automl.data.examples import Examples
from automl.data.fingerprint import digest
from automl.data.inputs import pixels
from automl.data.inputs.kind import Asked, DictReader, Encoded, Fitted, NewInput
from automl.data.read.dicts import Row
from automl.data.read.raw import Raw
from automl.data.split.places import Split
from automl.spec.contents import THUMBNAIL_SIDE, Embedding
from automl.spec.definition import Fingerprint, SplitRule
from automl.spec.encoding import ImageEncoding
from automl.spec.recipe import Shape, Vectors


def fit(examples: Examples, rule: SplitRule, split: Split, allowance: Allowance) -> Fitted:
    fitted, embedding = pixels.fit(examples, rule, split, allowance), examples.raw.embedding
    assert embedding and isinstance(fitted.encoding, ImageEncoding)
    embedding = embedding.replace(deep_range=fitted.encoding.deep_range)
    return fitted._replace(
        encoding=fitted.encoding.replace(height=THUMBNAIL_SIDE, width=THUMBNAIL_SIDE, embedding=embedding)
    )


def encode(encoding: ImageEncoding, raw: Raw, rows: np.ndarray) -> Encoded:
    return _as_contents(encoding, pixels.encode(encoding, raw, rows))


def shape(encoding: ImageEncoding, inputs: Inputs, folds: np.ndarray, outputs: int, members: int) -> Shape:
    embedding = _embedding(encoding)
    vectors = Vectors(size=embedding.size, views=embedding.views)
    return Shape(
        kind="rows", inputs=(vectors.views * vectors.size,), outputs=outputs, members=members, vectors=(vectors,)
    )


def fingerprint(training: Encoded, test: Encoded) -> Fingerprint:
    return Fingerprint(images=digest(keys(training)[0].hashes, keys(test)[0].hashes))


def keys(encoded: Encoded) -> list[Key]:
    return [Key(np.frombuffer(b"".join(key_of(image)[:8] for image in encoded.images), "<u8"), is_open=True)]


def read_new(encoding: ImageEncoding, asked: Asked) -> Iterator[NewInput]:
    for part in pixels.read_new(encoding, asked):
        yield part._replace(encoded=_as_contents(encoding, part.encoded))


def dict_reader(encoding: ImageEncoding) -> DictReader:
    return functools.partial(_read_dicts, encoding)


def made_up(encoding: ImageEncoding) -> np.ndarray:
    embedding = _embedding(encoding)
    return np.random.default_rng(0).normal(size=(8, embedding.views * embedding.size)).astype(np.float32)


def _read_dicts(encoding: ImageEncoding, rows: Sequence[Row], on_note: Callable[[str], None]) -> Inputs:
    sources = [upload.source for upload in pixels.uploads_in(encoding, rows)]
    contents = Contents(_embedding(encoding), sources, np.arange(len(rows)))
    return embedded(np.empty((len(rows), 0), np.float32), [contents])


def _as_contents(encoding: ImageEncoding, encoded: Encoded) -> Encoded:
    count = len(encoded.images)
    contents = Contents(_embedding(encoding), list(encoded.images), np.arange(count))
    return encoded._replace(inputs=np.empty((count, 0), np.float32), contents=[contents])


def _embedding(encoding: ImageEncoding) -> Embedding:
    assert encoding.embedding
    return encoding.embedding


INPUT = pixels.INPUT._replace(
    fit=fit,
    encode=encode,
    shape=shape,
    fingerprint=fingerprint,
    keys=keys,
    read_new=read_new,
    dict_reader=dict_reader,
    made_up=made_up,
)
