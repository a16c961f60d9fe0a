"""A folder that predicts on its own: `model.json`, `.keras` files, any encoders and a model card."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, ValidationError

from automl import migrations
from automl.data.bags.rows import Inputs, from_arrays, to_arrays
from automl.data.encoders import files as encoder_files
from automl.data.inputs import INPUTS
from automl.errors import AutoMLError, InputError, some
from automl.networks import files
from automl.networks.contents import tensors_of
from automl.networks.heads import HEADS
from automl.networks.runtime import keras, tf
from automl.predictor.predictor import Predictor
from automl.spec.definition import Provenance
from automl.spec.encoding import Encoding, Target
from automl.spec.frozen import Frozen
from automl.writing import check_spares, take_permissions

MANIFEST, CARD, SERVING, ENCODERS = "model.json", "README.md", "savedmodel", "encoders"
_VERSION_KEY = "automl_export"


class ExportedModel(Frozen):
    file: str = Field(pattern=r"^[\w-]+\.keras$")
    weight: float


class Manifest(Frozen):
    metric: str
    encoding: Encoding
    target: Target
    models: tuple[ExportedModel, ...]
    threshold: float | None
    provenance: Provenance = Provenance()


def load_export(folder: Path) -> Predictor:
    manifest = _read_manifest(folder)
    for encoder in manifest.encoding.encoders:
        encoder_files.loaded(encoder, folder / ENCODERS / encoder.family)
    models = tuple(files.load(folder / model.file) for model in manifest.models)
    weights = tuple(model.weight for model in manifest.models)
    return Predictor(
        manifest.encoding, manifest.target, manifest.metric, models, weights, manifest.threshold, manifest.provenance
    )


def check_destination(folder: Path) -> None:
    """Only nothing, an empty folder, or an export with nothing added may be replaced."""
    check_spares(folder)
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        own = {MANIFEST, CARD, SERVING, ENCODERS, *(model.file for model in _read_manifest(folder).models)}
    except InputError:
        raise InputError(f"{folder} exists and is not an export. Choose another --output.") from None
    if added := sorted({path.name for path in folder.iterdir()} - own):
        raise InputError(f"{folder} holds {some(added)} besides an export. Move those, or choose another --output.")


def write_export(predictor: Predictor, folder: Path, card: str, serving: bool = False) -> None:
    """Write beside the destination, check the copy in a new process, and only then move it into place."""
    folder = folder.resolve()
    check_destination(folder)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=f".{folder.name}-", dir=folder.parent))
    except OSError as error:
        raise InputError(f"Cannot write to {folder.parent}: {error.strerror}. Choose another --output.") from None
    new, old = scratch / "new", scratch / "old"
    try:
        _write(predictor, new, card, serving)
        probe = _made_up(predictor)
        np.savez(scratch / "probe.npz", predictions=predictor.predict_encoded(probe), **to_arrays(probe, "inputs"))
        checked = subprocess.run([sys.executable, "-P", "-m", __name__, scratch], capture_output=True, text=True)
        if checked.returncode:
            raise AutoMLError(
                f"The export does not predict as the study does, and was not kept:\n{checked.stderr[-1500:]}"
            )
        for path in (new, *new.iterdir()):
            take_permissions(path, folder / path.relative_to(new))
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    except (OSError, RuntimeError, tf.errors.OpError) as error:  # h5py and TensorFlow have their own for a full disk
        cause = getattr(error, "strerror", None) or str(error).strip().splitlines()[0]
        raise AutoMLError(f"Cannot write the export to {folder}: {cause}. Nothing was changed.") from None
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        shutil.rmtree(scratch, ignore_errors=True)


def _write(predictor: Predictor, folder: Path, card: str, serving: bool) -> None:
    folder.mkdir()
    listed = tuple(ExportedModel(file=f"model-{i}.keras", weight=weight) for i, weight in enumerate(predictor.weights))
    for model, entry in zip(predictor.models, listed, strict=True):
        model.save(folder / entry.file)
    for encoder in predictor.encoding.encoders:
        encoder_files.copy_files(encoder, folder / ENCODERS / encoder.family)
    shared = {name: getattr(predictor, name) for name in ("metric", "encoding", "target", "threshold", "provenance")}
    manifest = migrations.dumps("export", Manifest(models=listed, **shared), _VERSION_KEY, indent=1)
    (folder / MANIFEST).write_text(manifest, "utf-8")
    (folder / CARD).write_text(card, "utf-8")
    if serving:
        _write_savedmodel(predictor, folder / SERVING / "1")


def _write_savedmodel(predictor: Predictor, folder: Path) -> None:
    head = HEADS[predictor.target.task]

    def serve(*inputs: Any) -> dict[str, Any]:
        return {head.predicts: head.link(predictor.outputs(list(inputs)), predictor.target)}

    archive = keras.export.ExportArchive()
    for model in predictor.models:
        archive.track(model)
    inputs = [
        tf.TensorSpec((None, *each.shape[1:]), each.dtype, name) for name, each in _served(_made_up(predictor)).items()
    ]
    archive.add_endpoint("serving_default", serve, inputs)
    archive.write_out(str(folder), verbose=False)


def _served(inputs: Inputs) -> dict[str, np.ndarray]:
    return dict(zip(("inputs", "places", "weights"), tensors_of(inputs), strict=False))


def _made_up(predictor: Predictor) -> Inputs:
    return INPUTS[predictor.encoding.kind].made_up(predictor.encoding)


def _read_manifest(folder: Path) -> Manifest:
    try:
        return migrations.loads("export", Manifest, (folder / MANIFEST).read_text("utf-8"), _VERSION_KEY)
    except (OSError, UnicodeError, json.JSONDecodeError, ValidationError, KeyError, TypeError, AttributeError):
        raise InputError(
            f"{folder} is not an export: it has no valid {MANIFEST}. Make one with automl export."
        ) from None


def _verify(scratch: Path) -> None:
    probe, predictor = np.load(scratch / "probe.npz"), load_export(scratch / "new")
    inputs = from_arrays(probe, "inputs")
    found = [predictor.predict_encoded(inputs)]
    serving = scratch / "new" / SERVING / "1"
    if serving.exists():
        served = tf.saved_model.load(str(serving))
        found += served.signatures["serving_default"](**_served(inputs)).values()
    for predictions in found:
        np.testing.assert_allclose(predictions, probe["predictions"], rtol=1e-3, atol=1e-4 * predictor.target.spread)


if __name__ == "__main__":
    _verify(Path(sys.argv[1]))
