"""Models as `.keras` bytes, which hold an architecture and weights, and never code."""

import contextlib
import errno
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from automl.errors import DiskFull, InputError, some
from automl.networks import contents, layers, weightless
from automl.networks.runtime import keras

# Importing them registers them, without which no model loads.
_OUR_LAYERS = {
    keras.saving.get_registered_name(layer)
    for layer in (
        *(layers.TableFeatures, layers.MemberDense, contents.TermSum, contents.EncoderFeatures),
        *(weightless.NumberNoise, weightless.Normalised, weightless.Shortcut, weightless.LogLink),
    )
}


def to_bytes(model: keras.Model) -> bytes:
    with _scratch_file() as path:
        model.save(path)
        return path.read_bytes()


def from_bytes(content: bytes) -> keras.Model:
    with _scratch_file() as path:
        path.write_bytes(content)
        return load(path)


def load(path: Path) -> keras.Model:
    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except (ValueError, TypeError, KeyError, OSError) as error:
        raise InputError(f"{path.name} is not a model that loads without running code: {str(error)[:300]}") from None


def check_needs_no_code(model: keras.Model) -> None:
    """Refuse a model that another process could not load from its file alone."""
    try:
        foreign = sorted(set(_foreign_parts(keras.saving.serialize_keras_object(model))))
    except NotImplementedError, TypeError, ValueError:
        foreign = [type(layer).__name__ for layer in model.layers if not type(layer).__module__.startswith("keras")]
    if foreign:
        raise InputError(
            f"The model from build() uses {some(foreign)}, and could not be loaded again without that code. Build it "
            "from Keras's own layers and keras.ops, with Sequential or the functional API."
        )


@contextlib.contextmanager
def _scratch_file() -> Iterator[Path]:
    """Keras takes only paths."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "model.keras")
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT) or "No usable temporary directory" in str(error):
            raise DiskFull("the folder for temporary files") from None
        raise


def _foreign_parts(config: Any) -> Iterator[str]:
    if isinstance(config, dict):
        kind, module = config.get("class_name"), config.get("module", "keras")
        own = str(module).partition(".")[0] == "keras" or config.get("registered_name") in _OUR_LAYERS
        if kind in ("Lambda", "__lambda__", "TFSMLayer", "TorchModuleWrapper") or (kind and not own):
            yield str(config["config"] if kind == "function" else kind)
        config = list(config.values())
    if isinstance(config, list | tuple):
        for part in config:
            yield from _foreign_parts(part)
