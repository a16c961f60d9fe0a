"""A published set of images as the cache holds it: `train.npy`, perhaps `test.npy`, and `labels.json`."""

import json
from pathlib import Path

from automl.data.read.cache import mapped
from automl.data.read.raw import Raw, of_images


def decoded_images(name: str, folder: Path) -> list[Raw]:
    labels = json.loads((folder / "labels.json").read_text())
    parts = [part for part in ("train", "test") if part in labels]
    return [of_images(name, labels[part], pixels=mapped(folder / f"{part}.npy")) for part in parts]
