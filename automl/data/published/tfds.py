"""Download, prepare and decode an image set of tensorflow-datasets into a cache folder.

It runs as a process of its own, because the library is noisy and its network settings are globals.
"""

import functools
import io
import json
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import requests
from PIL import Image

from automl.data.published.download import PAUSES, TIMEOUT_SECONDS, USER_AGENT
from automl.data.read import images
from automl.data.read.cache import cache_folder, new_mapped
from automl.errors import InputError, some
from automl.spec.encoding import ImageEncoding


def export(name: str, folder: Path, local: Path | None, image_size: int | None, transposes: bool = False) -> None:
    """Write `train.npy`, `test.npy` and `labels.json`."""
    tfds = _library()
    builder = _builder(name, folder if local else cache_folder())
    image_key, label_key = _supervised_keys(tfds, builder, name)
    _prepare(tfds, builder, name, local)
    names = builder.info.features[label_key].names

    def examples(split: str) -> Iterator[tuple[bytes, int]]:
        skip = {image_key: tfds.decode.SkipDecoding()}
        for batch in builder.as_dataset(split, decoders=skip, as_supervised=True).batch(1024).as_numpy_iterator():
            yield from zip(*batch, strict=True)

    splits = builder.info.splits
    if "train" not in splits:
        raise InputError(f"tfds:{name} has no training split, only {some(splits)}. Choose another set.")
    # Some sets withhold their test labels, and mark them -1.
    held = [split for split in ("test", "validation") if split in splits and next(examples(split))[1] >= 0]
    parts = {"train": "+".join(["train", *held[1:]])}
    if held:
        parts["test"] = held[0]
    encoding = _encoding(builder.info.features[image_key].shape, examples("train"), image_size)
    labels: dict[str, list[str]] = {}
    for part, split in parts.items():
        shape = (splits[split].num_examples, encoding.height, encoding.width, encoding.channels)
        pixels, labels[part] = new_mapped(folder / f"{part}.npy", shape), []
        for index, (content, label) in enumerate(examples(split)):
            image = images.decode(content, encoding)
            pixels[index] = image.swapaxes(0, 1) if transposes else image
            labels[part].append(names[label])
        pixels.flush()
    (folder / "labels.json").write_text(json.dumps(labels))


def _library() -> Any:
    os.environ["NO_GCE_CHECK"] = "true"  # or TensorFlow's gs:// client asks for cloud credentials
    import tensorflow_datasets as tfds
    from tensorflow_datasets.core.download import downloader
    from tensorflow_datasets.core.utils import gcs_utils

    gcs_utils._is_gcs_disabled = True
    tfds.disable_progress_bar()
    # Left alone, it waits for a silent server without limit, and retries a refusal for minutes. We retry.
    downloader.MAX_RETRIES = 0
    options = {"timeout": TIMEOUT_SECONDS, "headers": {"User-Agent": USER_AGENT}}
    requests.Session.get = functools.partialmethod(requests.Session.get, **options)  # type: ignore[method-assign,assignment]
    return tfds


def _builder(name: str, parent: Path) -> Any:
    from tensorflow_datasets.core import registered

    # `tfds.builder` and namespaced names look for unknown sets in cloud storage.
    unknown = InputError(f"tensorflow-datasets has no data set {name!r}. Take a name from its catalogue.")
    if not re.fullmatch(r"\w+(/[\w.-]+)?", name):
        raise unknown
    kind, _, config = name.partition("/")
    try:
        builder = registered.imported_builder_cls(kind)
        return builder(data_dir=parent / "tensorflow_datasets", **({"config": config} if config else {}))
    except registered.DatasetNotFoundError, ValueError:
        raise unknown from None


def _supervised_keys(tfds: Any, builder: Any, name: str) -> tuple[str, str]:
    keys, features = list(builder.info.supervised_keys or ()), builder.info.features
    kinds = [features[key] if isinstance(key, str) else None for key in keys]
    if len(kinds) != 2 or not (
        isinstance(kinds[0], tfds.features.Image) and isinstance(kinds[1], tfds.features.ClassLabel)
    ):
        raise InputError(f"tfds:{name} is not a set of images with one class each. Choose one that is.")
    return keys[0], keys[1]


def _prepare(tfds: Any, builder: Any, name: str, local: Path | None) -> None:
    from tensorflow_datasets.core.download.download_manager import DownloadManager, NonMatchingChecksumError

    # These are the files of all its configs. Which of them this one needs shows only when it asks for them.
    files = {url: info.filename or url.rpartition("/")[2] for url, info in (builder.url_infos or {}).items()}
    listed, folder = some(sorted(set(files.values())), 8) or "its files", f"--source tfds:{name} --data FOLDER"

    def refuse(manager: Any, resource: Any) -> None:
        absent = files.get(resource.url, resource.url)
        raise InputError(
            f"{local} does not hold {absent!r}. Give --data the folder with the files of {name}: {listed}."
        )

    if local:
        DownloadManager._download = refuse
    for pause in (*PAUSES, None):
        try:
            config = tfds.download.DownloadConfig(manual_dir=local, try_download_gcs=False)
            return builder.download_and_prepare(download_config=config)
        except NonMatchingChecksumError:
            origin = f"The files in {local}" if local else "The downloaded files"
            raise InputError(
                f"{origin} are not those of {name}: a checksum differs. Pass {folder} with {listed}."
            ) from None
        except (requests.RequestException, tfds.download.DownloadError, AssertionError) as error:
            if pause is None or isinstance(error, AssertionError):
                raise InputError(
                    f"Could not download {name} ({type(error).__name__}). Get {listed} another way, and pass {folder}."
                ) from None
            time.sleep(pause)


def _encoding(declared: tuple[Any, ...], examples: Iterator[tuple[bytes, int]], side: int | None) -> ImageEncoding:
    sizes = [Image.open(io.BytesIO(content)).size[::-1] for _, (content, _) in zip(range(500), examples, strict=False)]
    height, width = images.fitting_size(sizes, side)
    return ImageEncoding(height=height, width=width, channels=1 if declared[-1] == 1 else 3)


def main(request: str) -> None:
    name, folder, local, *options = json.loads(request)
    try:
        export(name, Path(folder), local and Path(local), *options)
    except InputError as error:
        print(error, flush=True)
        os._exit(2)  # without waiting for the threads of the other downloads
    shutil.rmtree(Path(folder) / "tensorflow_datasets", ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
