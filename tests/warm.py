"""A command in a process of its own, forked from one that has done the imports. They are most of a short command."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FORKS = multiprocessing.get_context("forkserver")
# Not `automl.cli`, whose import starts the clock of `--timeout`.
FORKS.set_forkserver_preload(["automl.networks.runtime", "automl.api.run", "automl.study.running.run", "tf2onnx"])


def run(words, folder, timeout):
    with tempfile.TemporaryDirectory() as scratch:
        outputs = Path(scratch, "stdout"), Path(scratch, "stderr")
        process = FORKS.Process(target=_command, args=(words, Path(folder).absolute(), dict(os.environ), outputs))
        process.start()
        try:
            process.join(timeout)
        finally:
            if process.is_alive():
                process.kill()
            process.join()
        return subprocess.CompletedProcess(words, process.exitcode, *(path.read_text() for path in outputs))


def _command(words, folder, environment, outputs):
    from automl.cli.main import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    sys.argv = ["automl", *words]
    main()
