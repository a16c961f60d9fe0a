"""Decode images to one size."""

import contextlib
import io
import json
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from automl.data.read.cache import cached, file_stamp, mapped, new_mapped, report_progress
from automl.data.read.image_files import printable
from automl.errors import InputError, counted, some
from automl.spec.encoding import ImageEncoding
from automl.spec.notes import quoting

MAX_PIXELS = 120_000_000
MAX_DECODED_BYTES = 64 * 2**30
DEFAULT_SIDE = 64
_DEEP_SAMPLE = 200

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")  # none of them runs another program
_GREY_MODES = ("1", "L", "LA", "I", "I;16", "I;16B", "F")
_BROKEN = (OSError, SyntaxError, ValueError, EOFError)
_ORIENTATION = 0x0112


class Decoded(NamedTuple):
    pixels: np.ndarray  # (images, height, width, channels) bytes, of the readable files
    readable: np.ndarray  # bool, for each file asked for
    broken: list[str]


class _Header(NamedTuple):
    path: Path
    height: int
    width: int
    is_grey: bool
    is_deep: bool


def fit_encoding(paths: Sequence[Path], side: int | None) -> ImageEncoding:
    """The usual size of these images, scaled down to a side that trains quickly."""
    headers = list(_headers(paths[:: 1 + len(paths) // 1000]))
    if not headers:
        raise InputError(f"No image could be read, starting with {paths[0]}. Check the files and their paths.")
    height, width = fitting_size([(header.height, header.width) for header in headers], side)
    channels = 1 if all(header.is_grey for header in headers) else 3
    deep_range = _deep_range([header.path for header in headers if header.is_deep])
    return ImageEncoding(height=height, width=width, channels=channels, deep_range=deep_range)


def usual_side(paths: Sequence[Path]) -> float:
    """The longer one, of the readable images."""
    sides = [max(header.height, header.width) for header in _headers(paths[:: 1 + len(paths) // 200])]
    return float(np.median(sides)) if sides else 0.0


def readable_sample(paths: Sequence[Path]) -> list[Path]:
    sample = paths[:: 1 + len(paths) // 50]
    readable = decode_all(sample, ImageEncoding(height=1, width=1, channels=1)).readable
    return [path for path, is_readable in zip(sample, readable, strict=True) if is_readable]


def _deep_range(paths: Sequence[Path]) -> tuple[float, float] | None:
    """The values that images of more than 8 bits really use, a few dead or hot pixels aside."""
    ends = []
    for path in paths[:: 1 + len(paths) // _DEEP_SAMPLE]:
        with contextlib.suppress(*_BROKEN, IndexError), _opened(path) as image:
            values = np.asarray(image, np.float32)
            ends.append(np.quantile(values[np.isfinite(values)], [0.0005, 0.9995]))
    if not ends or not np.ptp(ends):
        return None
    return float(np.min(ends)), float(np.max(ends))


def to_bytes(values: np.ndarray, black: float, white: float) -> np.ndarray:
    return np.clip(np.round(np.nan_to_num(values - black) * np.float32(255 / (white - black))), 0, 255).astype(np.uint8)


def fitting_size(sizes: Sequence[Sequence[int]], side: int | None) -> tuple[int, int]:
    if side:
        return side, side
    usual = np.median(sizes, axis=0)
    height, width = np.maximum(1, np.round(usual * min(1, DEFAULT_SIDE / usual.max())))
    return int(height), int(width)


def decode(source: Path | bytes, encoding: ImageEncoding) -> np.ndarray:
    with _opened(source) as image:
        image.draft(None, (2 * max(encoding.width, encoding.height),) * 2)  # JPEG can skip detail as it decodes
        return conform(ImageOps.exif_transpose(image), encoding)


def photograph(
    source: Path | bytes | np.ndarray,
    size: Callable[[int, int], tuple[int, int]],
    deep_range: tuple[float, float] | None,
) -> np.ndarray:
    """Colour bytes, in the height and width that `size` gives for the image's own. An array has 1 or 3 channels."""
    if isinstance(source, np.ndarray):
        pixels = source if source.dtype == np.uint8 else to_bytes(source, *(deep_range or (0, 255)))
        image = Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[:, :, 0])
        return _resampled(image, size(image.height, image.width), None)
    try:
        with _opened(source) as image:
            height, width = size(image.height, image.width)
            image.draft(None, (2 * width, 2 * height))
            is_sideways = image.getexif().get(_ORIENTATION, 1) > 4
            return _resampled(
                ImageOps.exif_transpose(image), (width, height) if is_sideways else (height, width), deep_range
            )
    except _BROKEN as error:
        raise InputError(f"{_name(source)} could be read at first, and no longer can: {error}") from None


def _resampled(image: Image.Image, size: tuple[int, int], deep_range: tuple[float, float] | None) -> np.ndarray:
    encoding = ImageEncoding(height=size[0], width=size[1], channels=3, deep_range=deep_range)
    return conform(image, encoding, Image.Resampling.BICUBIC)  # as pretrained encoders learned from


def conform(image: Image.Image, encoding: ImageEncoding, resample: int = Image.Resampling.BILINEAR) -> np.ndarray:
    """Bytes of the encoding's size and channels. What is transparent becomes white."""
    if _is_deep(image):  # Pillow's own conversion clips 16 bits instead of scaling them
        values = np.asarray(image, np.float32)
        image = Image.fromarray(to_bytes(values, *(encoding.deep_range or _full_range(image.mode, values))))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("L" if encoding.channels == 1 else "RGB")
    image = image.resize((encoding.width, encoding.height), resample)
    return np.asarray(image).reshape(encoding.height, encoding.width, encoding.channels)


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _full_range(mode: str, values: np.ndarray) -> tuple[float, float]:
    if mode != "F":
        return 0, 2**16 - 1
    return 0, 1 if values.max() <= 1 else 255


def decode_all(paths: Sequence[Path], encoding: ImageEncoding, into: np.ndarray | None = None) -> Decoded:
    """Decode the files in order. Broken ones are left out."""

    def attempt(path: Path) -> np.ndarray | None:
        try:
            return decode(path, encoding)
        except InputError:
            raise
        except _BROKEN:
            return None

    pixels = np.empty(_shape(len(paths), encoding), np.uint8) if into is None else into
    readable, count = np.zeros(len(paths), bool), 0
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as threads, warnings.catch_warnings(action="ignore"):
        for start in range(0, len(paths), 256):
            report_progress(start, len(paths))
            for index, image in enumerate(threads.map(attempt, paths[start : start + 256]), start):
                if image is not None:
                    pixels[count], readable[index] = image, True
                    count += 1
    broken = [printable(path)[-60:] for path, read in zip(paths, readable, strict=True) if not read]
    return Decoded(pixels[:count], readable, broken)


def check_broken(broken: Sequence[str], total: int) -> list[str]:
    """Refuse images that are mostly broken, and report a few."""
    if len(broken) > total / 2:
        raise InputError(f"{len(broken):,} of {total:,} images cannot be read: {some(broken)}. Check the files.")
    if not broken:
        return []
    return [quoting(f"Skipped {counted(len(broken), 'image', 'images')} that cannot be read", some(broken, 20), ".")]


def decode_once(paths: Sequence[Path], encoding: ImageEncoding) -> Decoded:
    """`decode_all`, kept on disk until a file changes."""

    def fill(folder: Path) -> None:
        into = new_mapped(folder / "pixels.npy", _shape(len(paths), encoding))
        decoded = decode_all(paths, encoding, into)
        if len(decoded.pixels) < len(into):
            np.save(folder / "readable.npy", decoded.pixels)
            (folder / "readable.npy").replace(folder / "pixels.npy")
        (folder / "files.json").write_text(json.dumps([decoded.readable.tolist(), decoded.broken]))

    key = [_shape(len(paths), encoding), encoding.deep_range, [file_stamp(path) for path in paths]]
    folder = cached("images", key, fill)
    readable, broken = json.loads((folder / "files.json").read_text())
    return Decoded(mapped(folder / "pixels.npy"), np.array(readable, bool), broken)


def resized(pixels: np.ndarray, fitted: ImageEncoding) -> np.ndarray:
    if pixels.shape[3] != fitted.channels:
        raise InputError(f"Some images have {pixels.shape[3]} channels and others {fitted.channels}. Make them alike.")
    if pixels.shape[1:3] == (fitted.height, fitted.width):
        return pixels
    resized = np.empty((len(pixels), fitted.height, fitted.width, fitted.channels), pixels.dtype)
    for index, channel in np.ndindex(len(pixels), fitted.channels):
        plane = Image.fromarray(pixels[index, :, :, channel])
        resized[index, :, :, channel] = plane.resize((fitted.width, fitted.height), Image.Resampling.BILINEAR)
    return resized


def _shape(count: int, encoding: ImageEncoding) -> tuple[int, int, int, int]:
    if count * encoding.height * encoding.width * encoding.channels > MAX_DECODED_BYTES:
        raise InputError(
            f"These images would take over {MAX_DECODED_BYTES // 2**30} GiB, the limit. Lower --image-size."
        )
    return count, encoding.height, encoding.width, encoding.channels


def count_pixels(source: Path | bytes) -> int:
    """Without decoding them. A thin image costs as much to scale as one whose short side is 64."""
    try:
        with _opened(source) as image:
            return max(image.width, 64) * max(image.height, 64)
    except InputError:
        return MAX_PIXELS + 1


def _opened(source: Path | bytes) -> Image.Image:
    """The image with only its header read."""
    refusal = InputError(f"{_name(source)} has more than {MAX_PIXELS:,} pixels, the limit. Shrink or remove it.")
    try:
        image = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise refusal from None
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise refusal
    return image


def _name(source: Path | bytes) -> str:
    return "An image" if isinstance(source, bytes) else printable(source)


def _headers(paths: Sequence[Path]) -> Iterator[_Header]:
    for path in paths:
        try:
            with warnings.catch_warnings(action="ignore"), _opened(path) as image:
                sideways = image.format != "PNG" and image.getexif().get(_ORIENTATION, 1) > 4
                width, height = image.size[::-1] if sideways else image.size
                header = _Header(path, height, width, image.mode in _GREY_MODES, _is_deep(image))
        except InputError:
            raise
        except _BROKEN:
            continue
        yield header
