"""A Python study file. It runs only because its path is on the command line."""

import contextlib
import functools
import linecache
import sys
import traceback
import types
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cloudpickle
import optuna

from automl.errors import InputError
from automl.spec.recipe import Shape

if TYPE_CHECKING:
    import keras

_MODULE = "automl_user_study"


@dataclass(frozen=True)
class UserCode:
    path: str
    source: str = field(repr=False)

    def get(self, name: str) -> Any:
        """What the file defines under this name, or None."""
        return getattr(_run(self), name, None)

    def model(self, trial: optuna.trial.BaseTrial, shape: Shape) -> keras.Model:
        """The network from the file's `build`, between our inputs and our loss."""
        from automl.networks import custom

        with self.blamed():
            return custom.wrap(lambda inputs, outputs: self.get("build")(trial, inputs, outputs), shape)

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Turn an exception into a message that shows the user's own line."""
        try:
            yield
        except InputError, optuna.TrialPruned:
            raise
        except Exception as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.path]
            if isinstance(error, SyntaxError) and error.filename == self.path:
                lines.append(error.lineno)
            place = self.path
            if lines and lines[-1]:
                place += f", line {lines[-1]}:\n    {linecache.getline(self.path, lines[-1]).strip()}"
            raise InputError(f"{place}\n{type(error).__name__}: {error}") from None


@functools.cache
def _run(code: UserCode) -> types.ModuleType:
    if "keras" in code.source or "tensorflow" in code.source:
        import automl.networks.runtime  # noqa: F401 (first, so that the file's own import is quiet)
    module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
    module.__file__ = code.path
    linecache.cache[code.path] = (len(code.source), None, code.source.splitlines(keepends=True), code.path)
    sys.path.append(str(Path(code.path).parent))
    with code.blamed():
        exec(compile(code.source, code.path, "exec"), module.__dict__)
    cloudpickle.register_pickle_by_value(module)  # a metric of its own reaches workers that cannot import it
    return module
