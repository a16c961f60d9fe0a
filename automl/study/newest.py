"""Follow a study's final model as it improves.

A process of its own converts each one, so that TensorFlow takes neither the caller's memory nor its interpreter.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from automl.errors import AutoMLError, InputError
from automl.predictor.export import load_export
from automl.predictor.predictor import Predictor
from automl.store.address import Address
from automl.store.catalogue import get_study
from automl.store.database import Database
from automl.study.asking.options import Options
from automl.study.asking.request import for_stored, stored_study

_LOOK_SECONDS = 2
_LONGEST_WAIT = 300  # after trouble, the wait doubles up to this
_CONVERTING_SECONDS = 1800

OnModel = Callable[[str, Predictor], None]  # hears the study's name too


@contextlib.contextmanager
def following_models(
    study: str, storage: str | None, on_model: OnModel, on_note: Callable[[str], None]
) -> Iterator[None]:
    """`on_model` has heard the present model on entry. It hears each later one from another thread."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        follower = _Follower(study, storage, Path(folder), on_model)
        try:
            follower.look()
            threading.Thread(target=follower.keep_looking, args=[on_note], daemon=True).start()
            yield
        finally:
            follower.stop()


class _Follower:
    def __init__(self, study: str, storage: str | None, folder: Path, on_model: OnModel) -> None:
        self._folder, self._on_model = folder, on_model
        stored = stored_study(study, storage)
        self._name, self._database = stored.name, stored.database.impatient()
        self._delivered: object = None
        self._stopping, self._starting = threading.Event(), threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def look(self) -> None:
        study = get_study(self._database, self._name)
        if result := study.result():
            model: object = study.key, result.blend, result.refit
        elif kept := study.kept_models():
            model = study.key, kept[0].number
        else:
            raise InputError(f"No trial of {study.name!r} has completed. Run automl optimize, or wait for a worker.")
        if model != self._delivered:
            self._on_model(self._name, self._converted())
            self._delivered = model

    def keep_looking(self, on_note: Callable[[str], None]) -> None:
        trouble, seconds = "", _LOOK_SECONDS
        while not self._stopping.wait(seconds):
            try:
                self.look()
                trouble, seconds = "", _LOOK_SECONDS
            except Exception as error:  # whatever it is, the model in use stays
                cause = self._database.address.scrub(error)
                if cause != trouble and not self._stopping.is_set():
                    on_note(f"Keeping the present model. {cause}")
                trouble, seconds = cause, min(2 * seconds, _LONGEST_WAIT)

    def stop(self) -> None:
        with self._starting:
            self._stopping.set()
        if self._process:
            self._process.kill()
            self._process.wait()

    def _converted(self) -> Predictor:
        with self._starting:
            if self._stopping.is_set():
                raise AutoMLError("The server is stopping.")
            command = [sys.executable, "-P", "-m", __name__]
            process = self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        with process, tempfile.TemporaryDirectory(dir=self._folder) as folder:
            order = pickle.dumps((self._database.address, self._name, Path(folder)))  # a command line shows passwords
            try:
                errors = process.communicate(order, _CONVERTING_SECONDS)[1].decode(errors="replace").strip()
            finally:
                process.kill()
            if process.returncode:
                raise AutoMLError(f"The model of {self._name!r} could not be loaded: {errors[-1500:]}")
            return load_export(Path(folder))


def _write(address: Address, name: str, folder: Path) -> None:
    from automl.predictor.exporting import write_model
    from automl.study.delivery import final_predictor

    os.nice(5)  # requests come first
    try:
        study = get_study(Database.open(address), name)
        write_model(final_predictor(for_stored(study, "", Options()), study), folder)
    except AutoMLError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _write(*pickle.load(sys.stdin.buffer))  # from our own parent process
