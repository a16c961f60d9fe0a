"""Write an export, and check it in a new process."""

import dataclasses
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from automl.data.bags.rows import Inputs, from_arrays, to_arrays
from automl.data.encoders import files as encoder_files
from automl.data.inputs import INPUTS
from automl.errors import AutoMLError, InputError, some
from automl.predictor import export, light
from automl.predictor.export import ENCODERS, MANIFEST, ONNX, ExportedModel, Manifest
from automl.predictor.in_keras import KerasNetwork, savedmodel_predictions
from automl.predictor.predictor import Predictor
from automl.scoring.scores import stored_metric
from automl.writing import check_spares, take_permissions

CARD, REQUIREMENTS, SAVEDMODEL = "README.md", "requirements.txt", "savedmodel"


def check_destination(folder: Path) -> None:
    """Only nothing, an empty folder, or an export with nothing added may be replaced."""
    check_spares(folder)
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        models = [model.file for model in export.read_manifest(folder).models]
    except InputError:
        raise InputError(f"{folder} exists and is not an export. Choose another --output.") from None
    own = {MANIFEST, ONNX, ENCODERS, CARD, REQUIREMENTS, SAVEDMODEL, *models}
    if added := sorted({path.name for path in folder.iterdir()} - own):
        raise InputError(f"{folder} holds {some(added)} besides an export. Move those, or choose another --output.")


def write_export(predictor: Predictor, folder: Path, card: Callable[[str], str], has_savedmodel: bool) -> str:
    """Write beside the destination, check the copy, and only then move it into place.

    Returns why it has no ONNX, or "". `card` is told the same.
    """
    folder = folder.resolve()
    check_destination(folder)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=f".{folder.name}-", dir=folder.parent))
    except OSError as error:
        raise InputError(f"Cannot write to {folder.parent}: {error.strerror}. Choose another --output.") from None
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir()
        without_onnx = write_model(predictor, new)
        (new / CARD).write_text(card(without_onnx), "utf-8")
        if not without_onnx:
            (new / REQUIREMENTS).write_text(light.requirements())
        if has_savedmodel:
            _in_keras(predictor).write_savedmodel(new / SAVEDMODEL / "1", predictor.target, _made_up(predictor))
        _check(predictor, scratch)
        for path in (new, *new.iterdir()):
            take_permissions(path, folder / path.relative_to(new))
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    except (OSError, RuntimeError) as error:  # h5py has the second for a full disk
        cause = getattr(error, "strerror", None) or str(error).strip().splitlines()[0]
        raise AutoMLError(f"Cannot write the export to {folder}: {cause}. Nothing was changed.") from None
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        shutil.rmtree(scratch, ignore_errors=True)
    return without_onnx


def write_model(predictor: Predictor, folder: Path) -> str:
    """All that loading reads. Returns why there is no ONNX, or ""."""
    from automl.predictor.convert import NotConvertible, converted

    network, without_onnx = _in_keras(predictor), ""
    listed = tuple(ExportedModel(file=f"model-{i}.keras", weight=weight) for i, weight in enumerate(network.weights))
    for model, entry in zip(network.models, listed, strict=True):
        model.save(folder / entry.file)
    try:
        (folder / ONNX).write_bytes(converted(network, predictor.target, _made_up(predictor)))
    except NotConvertible as error:
        without_onnx = f"This network cannot be converted to ONNX, so it predicts through Keras ({error})."
    encoders = {
        encoder.family: encoder_files.export(encoder, folder / ENCODERS / encoder.family)
        for encoder in predictor.encoding.encoders
    }
    shared = {name: getattr(predictor, name) for name in ("encoding", "target", "threshold", "provenance", "guidance")}
    shared["metric"] = stored_metric(predictor.metric, predictor.target)
    export.write_manifest(Manifest(models=listed, has_onnx=not without_onnx, encoders=encoders, **shared), folder)
    return without_onnx


def _in_keras(predictor: Predictor) -> KerasNetwork:
    return KerasNetwork(predictor.models, predictor.network.weights)


def _made_up(predictor: Predictor) -> Inputs:
    return INPUTS[predictor.encoding.kind].made_up(predictor.encoding)


def _check(predictor: Predictor, scratch: Path) -> None:
    probe = _made_up(predictor)
    np.savez(scratch / "probe.npz", predictions=predictor.predict_encoded(probe), **to_arrays(probe, "inputs"))
    checked = subprocess.run([sys.executable, "-P", "-m", __name__, scratch], capture_output=True, text=True)
    if checked.returncode:
        raise AutoMLError(f"The export does not predict as the study does, and was not kept:\n{checked.stderr[-1500:]}")


def _check_here(scratch: Path) -> None:
    """Every form in which the export holds its network."""
    probe, predictor = np.load(scratch / "probe.npz"), export.load_export(scratch / "new")
    inputs, savedmodel = from_arrays(probe, "inputs"), scratch / "new" / SAVEDMODEL / "1"
    in_keras = dataclasses.replace(predictor, network=_in_keras(predictor))
    found = [predictor.predict_encoded(inputs), in_keras.predict_encoded(inputs)]
    if savedmodel.exists():
        found.append(savedmodel_predictions(savedmodel, inputs))
    for predictions in found:
        np.testing.assert_allclose(predictions, probe["predictions"], rtol=2e-3, atol=2e-3 * predictor.target.spread)


if __name__ == "__main__":
    _check_here(Path(sys.argv[1]))
