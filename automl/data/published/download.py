"""Fetch a published file."""

import importlib.metadata
import time
from pathlib import Path

import requests

from automl.data.read.cache import report_progress
from automl.errors import InputError

TIMEOUT_SECONDS = 6  # of silence
PAUSES = (0.5, 2)  # before each further attempt
USER_AGENT = f"automl/{importlib.metadata.version('automl')}"  # Zenodo refuses that of requests
_MAX_BYTES = 2**30


def download(url: str, destination: Path, remedy: str) -> None:
    for pause in (*PAUSES, None):
        try:
            return _attempt(url, destination, remedy)
        except requests.RequestException as error:
            status = None if error.response is None else error.response.status_code
            if pause is None or not may_pass(status):
                cause = f"status {status}" if status else type(error).__name__
                raise InputError(f"Could not download {url} ({cause}). {remedy}") from None
            time.sleep(pause)


def may_pass(status: int | None) -> bool:
    """No answer, a broken one, or a busy server."""
    return status is None or status in (408, 429) or status >= 500


def _attempt(url: str, destination: Path, remedy: str) -> None:
    response = requests.get(url, headers={"User-Agent": USER_AGENT}, stream=True, timeout=TIMEOUT_SECONDS)
    with response, destination.open("wb") as file:
        response.raise_for_status()
        for block in response.iter_content(2**20):
            file.write(block)
            if file.tell() > _MAX_BYTES:
                raise InputError(f"{url} is far larger than the published file. {remedy}")
            report_progress(file.tell(), int(response.headers.get("Content-Length", 0)))
