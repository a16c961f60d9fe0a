"""The wrong predictions that a model was surest of."""

import base64
import contextlib
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from automl.data.bags.rows import dense_of
from automl.data.dataset import Originals, TestSet
from automl.data.read.images import photograph
from automl.errors import InputError
from automl.predictor.predictor import Predictor
from automl.scoring.decisions import decide
from automl.spec.encoding import Encoding

_MISTAKES = 24
_SIDE = 160  # pixels


class Mistake(NamedTuple):
    row: int | None  # in the file that the test rows came from
    png: str | None  # base64
    actual: str
    predicted: str
    confidence: float


def mistakes(predictor: Predictor, test: TestSet, originals: Originals | None) -> list[Mistake]:
    classes = predictor.target.classes
    if not classes:
        return []
    probabilities = predictor.predict_encoded(test.inputs)
    called = decide(probabilities, predictor.target, predictor.threshold)
    confidence = probabilities[np.arange(len(called)), called]
    wrong = np.flatnonzero((called != test.answers) & (test.answers < len(classes)))
    found = []
    for row in wrong[np.argsort(-confidence[wrong])][:_MISTAKES]:
        pixels = _picture(predictor.encoding, test, originals, row)
        number = int(originals.row_numbers[row]) if originals else None
        png = None if pixels is None else _png(pixels)
        found.append(Mistake(number, png, classes[test.answers[row]], classes[called[row]], confidence[row]))
    return found if originals or predictor.encoding.kind == "pixels" else []


def _picture(encoding: Encoding, test: TestSet, originals: Originals | None, row: int) -> np.ndarray | None:
    if encoding.kind == "pixels":  # as the network saw it
        return dense_of(test.inputs)[row]
    image: Path | np.ndarray | None = originals.images[row] if originals and originals.images else None
    if image is None:
        return None
    deep_range = next(each.deep_range for each in encoding.embeddings if each.is_of_images)
    with contextlib.suppress(InputError):
        return photograph(image, _within_side, deep_range)
    return None


def _within_side(height: int, width: int) -> tuple[int, int]:
    scale = min(1, _SIDE / max(height, width))
    return max(1, round(scale * height)), max(1, round(scale * width))


def _png(pixels: np.ndarray) -> str:
    if pixels.dtype != np.uint8:
        pixels = (255 * (pixels - pixels.min()) / (np.ptp(pixels) or 1)).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[:, :, 0]).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()
