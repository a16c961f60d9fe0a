"""Fetch a published file."""

from pathlib import Path

import requests

from automl.errors import InputError

TIMEOUT_SECONDS = 6  # of silence
_MAX_BYTES = 2**30


def download(url: str, destination: Path, remedy: str) -> None:
    try:
        with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response, destination.open("wb") as file:
            response.raise_for_status()
            for block in response.iter_content(2**20):
                if file.write(block) and file.tell() > _MAX_BYTES:
                    raise InputError(f"{url} is far larger than the published file. {remedy}")
    except requests.RequestException as error:
        cause = f"status {error.response.status_code}" if error.response is not None else type(error).__name__
        raise InputError(f"Could not download {url} ({cause}). {remedy}") from None
