"""The command's handle on the supervisor's process. It imports little, so that the process starts early."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from automl.errors import AutoMLError

if TYPE_CHECKING:
    from automl.workers.order import Order, Standby

PATIENCE = 6  # seconds, for its workers to save their checkpoints

_PROGRAM = Path(__file__).with_name("start.py")


class Launcher:
    """Start it early: it takes seconds to import TensorFlow."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", str(_PROGRAM), *map(os.path.abspath, sys.path)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, order: Order | Standby) -> None:
        """In the background, since the supervisor reads only once it has imported TensorFlow."""
        from automl.workers import transfer

        def send() -> None:
            assert self._process.stdin
            with contextlib.suppress(BrokenPipeError, ValueError):  # it died or was stopped, which `succeeded` tells
                transfer.send(order, self._process.stdin)

        threading.Thread(target=send, daemon=True).start()

    def has_ended(self, wait: float) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(wait)
        return self._process.returncode is not None

    def succeeded(self) -> bool:
        """False when it was killed. Raises the error that ended the run."""
        assert self._process.stdout
        if self._process.returncode < 0:
            return False
        if self._process.returncode:
            raise AutoMLError("The training process could not start. Its own message stands above.")
        if error := pickle.load(self._process.stdout):
            raise error
        return True

    def ask_to_stop(self) -> None:
        """Workers save their checkpoints, and the final model so far is stored."""
        self._process.send_signal(signal.SIGTERM)

    def stop(self, patience: float) -> None:
        """Let workers save their checkpoints, for at most `patience` seconds."""
        try:
            self.ask_to_stop()
            self.has_ended(patience)
        finally:
            self._process.kill()
            self._process.wait()
            for pipe in filter(None, (self._process.stdin, self._process.stdout)):
                with contextlib.suppress(BrokenPipeError):
                    pipe.close()
