"""Search Keras networks with Optuna. See `optimize`, `load` and `objective`."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from automl.errors import AutoMLError, InputError

# Else ONNX Runtime stores a device id and reports to its makers, before any call could turn that off.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from automl.api import (
        Run,
        compare,
        list_studies,
        load,
        objective,
        open_study,
        optimize,
        serve,
        stop,
        submit,
        worker,
    )
    from automl.estimators import AutoMLClassifier, AutoMLRegressor
    from automl.predictor.predictor import Predictor

__all__ = [
    "AutoMLClassifier",
    "AutoMLError",
    "AutoMLRegressor",
    "InputError",
    "Predictor",
    "Run",
    "compare",
    "list_studies",
    "load",
    "objective",
    "open_study",
    "optimize",
    "serve",
    "stop",
    "submit",
    "worker",
]

# Imported on first use, so that `automl --help` answers at once.
_HOMES = {"AutoMLClassifier": "estimators", "AutoMLRegressor": "estimators", "Predictor": "predictor.predictor"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'automl' has no attribute {name!r}")
        return getattr(importlib.import_module(f"automl.{_HOMES.get(name, 'api')}"), name)
