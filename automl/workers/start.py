"""The supervisor's program. `launcher.py` runs this file by its path, with its own `sys.path` as the arguments."""

import gc
import importlib
import os
import signal
import sys

# Keras imports these where it finds them. With collecting garbage among TensorFlow's objects, that would be a fifth of
# the start-up.
_UNUSED = ("matplotlib", "scipy.signal", "sklearn")


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the parent passes it on
    sys.path[:] = sys.argv[1:]
    gc.disable()
    sys.modules.update(dict.fromkeys(_UNUSED))  # type: ignore[arg-type]
    importlib.import_module("automl.networks.runtime")
    for name in _UNUSED:
        del sys.modules[name]

    from automl.workers import supervisor

    supervisor.main()
    os._exit(0)  # TensorFlow takes seconds to unload


if __name__ == "__main__":
    main()
