"""Fetch a model's files from the Hugging Face hub, into that library's own cache."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import errors
from tqdm import tqdm

from automl.data.read.cache import filling, report_progress
from automl.errors import AutoMLError, InputError

_ANSWER_SECONDS = 3


class OutOfReach(AutoMLError):
    """The model hub does not answer."""


class NoSuchModel(InputError):
    """The hub has none of that name, or none that we may read."""


class _Progress(tqdm):
    """Passes a download's bytes on to our own bar, and draws none."""

    def __init__(self, *_: Any, total: int = 0, initial: int = 0, **__: Any) -> None:
        super().__init__(total=total, initial=initial, disable=True)

    def update(self, n: float | None = 1) -> None:
        self.n += n or 0
        report_progress(int(self.n), int(self.total or 0))


_Progress.set_lock(threading.RLock())  # its own is a named semaphore, whose tracker warns when the command exits


def fetched_before(name: str, revision: str | None, file: str) -> Path | None:
    """The folder that already holds this file of the model."""
    try:
        found = huggingface_hub.try_to_load_from_cache(name, file, revision=revision)
    except errors.HFValidationError:
        return None
    return Path(found).parent if isinstance(found, str) else None


def fetch(name: str, revision: str | None, files: Sequence[str]) -> Path:
    """The folder, named after the revision, with those of the files that the model has. The first must be there."""
    try:
        # Only this call gives up in seconds. A download tries again and again.
        model = huggingface_hub.model_info(name, revision=revision, timeout=_ANSWER_SECONDS)
        listed = {sibling.rfilename for sibling in model.siblings or ()}
        with filling("encoder"):
            paths = [
                huggingface_hub.hf_hub_download(name, file, revision=revision, tqdm_class=_Progress)
                for file in files
                if file in listed or file == files[0]
            ]
    except Exception as error:  # of the network, a proxy, the hub or the disk, from several libraries
        is_refused = isinstance(error, errors.HfHubHTTPError) and error.response.status_code in (401, 403, 404)
        if is_refused or isinstance(error, errors.HFValidationError):
            raise NoSuchModel(f"There is no folder {name!r}, and the model hub gives no model of that name.") from None
        raise OutOfReach(f"{name} cannot be fetched from the model hub ({type(error).__name__})") from None
    return Path(str(paths[0])).parent
