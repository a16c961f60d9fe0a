"""A folder that predicts on its own: `model.json`, `.keras` files and a model card."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, ValidationError

from automl.data.encoding import layout
from automl.errors import AutoMLError, InputError, some
from automl.networks import files
from automl.networks.runtime import keras, tf
from automl.predictor.predictor import Predictor
from automl.spec.encoding import ImageEncoding, TableEncoding, Target
from automl.spec.frozen import FORMATS, Frozen, check_format

MANIFEST, CARD, SERVING = "model.json", "README.md", "savedmodel"


class ExportedModel(Frozen):
    file: str = Field(pattern=r"^[\w-]+\.keras$")
    weight: float


class Manifest(Frozen):
    automl_export: int = FORMATS["export"]
    metric: str
    encoding: TableEncoding | ImageEncoding
    target: Target
    models: tuple[ExportedModel, ...]
    threshold: float | None


def load_export(folder: Path) -> Predictor:
    manifest = _read_manifest(folder)
    models = tuple(files.load(folder / model.file) for model in manifest.models)
    weights = tuple(model.weight for model in manifest.models)
    return Predictor(manifest.encoding, manifest.target, manifest.metric, models, weights, manifest.threshold)


def check_destination(folder: Path) -> None:
    """Only nothing, an empty folder, or an export with nothing added may be replaced."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        own = {MANIFEST, CARD, SERVING, *(model.file for model in _read_manifest(folder).models)}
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
        probe = _probe(predictor.encoding)
        np.savez(scratch / "probe.npz", inputs=probe, predictions=predictor.predict_encoded(probe))
        checked = subprocess.run([sys.executable, "-P", "-m", __name__, scratch], capture_output=True, text=True)
        if checked.returncode:
            raise AutoMLError(
                f"The export does not predict as the study does, and was not kept:\n{checked.stderr[-1500:]}"
            )
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        shutil.rmtree(scratch, ignore_errors=True)


def _write(predictor: Predictor, folder: Path, card: str, serving: bool) -> None:
    folder.mkdir()
    listed = tuple(ExportedModel(file=f"model-{i}.keras", weight=weight) for i, weight in enumerate(predictor.weights))
    for model, entry in zip(predictor.models, listed, strict=True):
        model.save(folder / entry.file)
    shared = {name: getattr(predictor, name) for name in ("metric", "encoding", "target", "threshold")}
    (folder / MANIFEST).write_text(Manifest(models=listed, **shared).model_dump_json(indent=1), "utf-8")
    (folder / CARD).write_text(card, "utf-8")
    if serving:
        _write_savedmodel(predictor, folder / SERVING / "1")


def _write_savedmodel(predictor: Predictor, folder: Path) -> None:
    target = predictor.target

    def serve(inputs: Any) -> dict[str, Any]:
        outputs = predictor.outputs(inputs)
        if target.classes:
            return {"probabilities": tf.nn.softmax(outputs)}
        numbers = outputs[:, 0] * target.spread + target.mean
        return {"prediction": tf.maximum(numbers, 0) if target.never_negative else numbers}

    archive = keras.export.ExportArchive()
    for model in predictor.models:
        archive.track(model)
    inputs = tf.TensorSpec((None, *_probe(predictor.encoding).shape[1:]), tf.float32, "inputs")
    archive.add_endpoint("serving_default", serve, [inputs])
    archive.write_out(str(folder), verbose=False)


def _probe(encoding: TableEncoding | ImageEncoding) -> np.ndarray:
    """Made-up encoded inputs, so that checking an export needs no data."""
    random = np.random.default_rng(0)
    if isinstance(encoding, ImageEncoding):
        return random.uniform(0, encoding.white or 1, (8, encoding.height, encoding.width, encoding.channels)).astype(
            "f4"
        )
    numbers, flags, levels = layout(encoding)
    blocks = [random.normal(size=(32, numbers)), random.integers(2, size=(32, flags)), random.random((32, len(levels)))]
    return np.hstack([*blocks[:2], np.floor(blocks[2] * levels)]).astype(np.float32)


def _read_manifest(folder: Path) -> Manifest:
    try:
        values = json.loads((folder / MANIFEST).read_text("utf-8"))
        check_format("export", values["automl_export"])
        return Manifest(**values)
    except (OSError, UnicodeError, json.JSONDecodeError, ValidationError, KeyError, TypeError):
        raise InputError(
            f"{folder} is not an export: it has no valid {MANIFEST}. Make one with automl export."
        ) from None


def _verify(scratch: Path) -> None:
    probe, predictor = np.load(scratch / "probe.npz"), load_export(scratch / "new")
    found = [predictor.predict_encoded(probe["inputs"])]
    if (serving := scratch / "new" / SERVING / "1").exists():
        served = tf.saved_model.load(str(serving))
        found += served.signatures["serving_default"](inputs=probe["inputs"]).values()
    for predictions in found:
        np.testing.assert_allclose(predictions, probe["predictions"], rtol=1e-3, atol=1e-4 * predictor.target.spread)


if __name__ == "__main__":
    _verify(Path(sys.argv[1]))
