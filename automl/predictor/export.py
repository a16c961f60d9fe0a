"""A folder that predicts on its own: `model.json`, the network as ONNX and in Keras, any encoders and a model card."""

import contextlib
import functools
import hashlib
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field, ValidationError

from automl import migrations
from automl.data.encoders import files as encoder_files
from automl.data.inputs import INPUTS
from automl.errors import InputError, NewerFormat
from automl.paths import given_path, unreadable
from automl.predictor.network import Network
from automl.predictor.predictor import Predictor
from automl.spec.contents import Family
from automl.spec.definition import Provenance
from automl.spec.encoding import Encoding, Target
from automl.spec.frozen import Frozen
from automl.spec.guidance import Guidance

if TYPE_CHECKING:
    import keras

MANIFEST, ONNX, ENCODERS = "model.json", "model.onnx", "encoders"
_VERSION_KEY = "automl_export"
_WRONG_SHAPE = (KeyError, TypeError, AttributeError)


class ExportedModel(Frozen):
    file: str = Field(pattern=r"^[\w-]+\.keras$")
    weight: float


class Manifest(Frozen):
    metric: str
    encoding: Encoding
    target: Target
    models: tuple[ExportedModel, ...]
    threshold: float | None = Field(ge=0, le=1, strict=True)
    provenance: Provenance = Provenance()
    guidance: Guidance = Guidance()
    has_onnx: bool = False
    encoders: dict[Family, str] = {}  # the checksum of each one's folder
    checksum: str | None = None  # of all but the threshold, which users may change. Version 1 has none

    @property
    def weights(self) -> tuple[float, ...]:
        return tuple(model.weight for model in self.models)


def load_export(folder: Path) -> Predictor:
    manifest = read_manifest(folder)
    if manifest.checksum not in (None, _checksum(_manifest_text(folder))):
        raise _changed(folder)
    network = _in_onnx(folder, manifest) if manifest.has_onnx else in_keras(folder, manifest)
    for encoder in manifest.encoding.encoders:
        encoder_files.load_exported(encoder, folder / ENCODERS / encoder.family, manifest.encoders.get(encoder.family))
    predictor = Predictor(
        manifest.encoding,
        manifest.target,
        manifest.metric,
        network,
        manifest.threshold,
        manifest.provenance,
        manifest.guidance,
    )
    if manifest.checksum is None and not _fits_its_network(predictor):
        raise _changed(folder)
    return predictor


def is_export(name: str | os.PathLike[str]) -> bool:
    with contextlib.suppress(InputError):  # a study's name need not be a possible path
        return (given_path(name) / MANIFEST).exists()
    return False


def read_manifest(folder: Path) -> Manifest:
    try:
        return migrations.loads("export", Manifest, _manifest_text(folder), _VERSION_KEY)
    except NewerFormat:
        raise
    except ValidationError:
        raise _changed(folder) from None
    except json.JSONDecodeError as error:
        raise InputError(f"{folder / MANIFEST} is not valid JSON: {error}. Correct it, or export it again.") from None
    except UnicodeError:
        raise InputError(f"{folder / MANIFEST} is not UTF-8 text. Save it as UTF-8.") from None
    except PermissionError as error:
        raise unreadable(folder / MANIFEST, error) from None
    except (OSError, ValueError, RecursionError, *_WRONG_SHAPE):
        raise InputError(
            f"{folder} is not an export: it has no valid {MANIFEST}. Make one with automl export."
        ) from None


def write_manifest(manifest: Manifest, folder: Path) -> None:
    sealed = manifest.replace(checksum=_checksum(migrations.dumps("export", manifest, _VERSION_KEY)))
    (folder / MANIFEST).write_text(migrations.dumps("export", sealed, _VERSION_KEY, indent=1), "utf-8")


def in_keras(folder: Path, manifest: Manifest) -> Network:
    models = _keras_models(folder, manifest)
    from automl.predictor.in_keras import KerasNetwork

    return KerasNetwork(models, manifest.weights)


def _manifest_text(folder: Path) -> str:
    return (folder / MANIFEST).read_text("utf-8-sig")


def _checksum(text: str) -> str:
    """Of the values, so that neither an editor's layout nor its way to write 1.0 counts."""
    values = json.loads(text, parse_int=float)
    sealed = [[key, value] for key, value in values.items() if key not in ("threshold", "checksum")]
    return hashlib.sha256(json.dumps(sealed).encode()).hexdigest()[:32]


def _fits_its_network(predictor: Predictor) -> bool:
    """For an export without a checksum. Every export that has guidance has one."""
    encoding, target = predictor.encoding, predictor.target
    if predictor.guidance != Guidance() or bool(target.classes) != (target.task == "classification"):
        return False
    try:
        if encoding.columns:
            blank = dict.fromkeys(column.name for column in encoding.columns)
            if len(blank) < len(encoding.columns):
                return False
            predictor.answer(blank)
        return predictor.network.outputs(INPUTS[encoding.kind].made_up(encoding)).shape[1] == target.outputs
    except Exception:  # each mismatch fails in its own way
        return False


def _changed(folder: Path) -> InputError:
    return InputError(
        f"{folder / MANIFEST} has been changed or damaged. Only its threshold may be edited, to a number from 0 to 1 "
        "or null, and its keys must keep their order. Copy or export it again."
    )


def _in_onnx(folder: Path, manifest: Manifest) -> Network:
    from automl.predictor.in_onnx import OnnxNetwork

    try:
        return OnnxNetwork(
            folder / ONNX, manifest.weights, functools.partial(_keras_models, folder.resolve(), manifest)
        )
    except Exception as error:  # ONNX Runtime's have no common base
        raise InputError(f"{folder / ONNX} cannot be loaded: {str(error)[:300]} Copy or export it again.") from None


def _keras_models(folder: Path, manifest: Manifest) -> tuple[keras.Model, ...]:
    try:
        from automl.networks import files
    except ImportError:
        raise InputError(
            f"The .keras files of {folder} need TensorFlow. Install automl with all its dependencies."
        ) from None
    return tuple(files.load(folder / model.file) for model in manifest.models)
