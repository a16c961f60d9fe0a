"""The default space for tables, and their recipes."""

import math

from automl.spec.definition import DataDefinition
from automl.spec.recipe import Params, Recipes, Shape
from automl.spec.space import Range, Space

_BATCHES = ((2500, 64), (7500, 128), (200_000, 256), (math.inf, 512))  # below so many rows

_OF_ANY_ROWS: Space = {
    "width": Range(low=16, high=512, log=True),
    "input_dropout": (0.0, 0.1, 0.25),
    "learning_rate": Range(low=1e-3, high=3e-2, log=True),
    "beta_2": (0.95,),
    "weight_decay": Range(low=0.03, high=4.0, log=True),
    "averaging": (0.15,),
    "label_smoothing": (0.0,),
}
_OF_COLUMNS: Space = {
    "depth": Range(low=0, high=8),
    "connection": ("plain", "normalised", "residual"),
    "embedding": ("periodic", "piecewise", "none"),
    "frequency": Range(low=0.02, high=40.0, log=True),
    "bins": Range(low=4, high=128, log=True),
    "noise": (0.0, 0.03, 0.08),
    "learning_rate": Range(low=1e-3, high=8e-2, log=True),
    "penalty": Range(low=0.01, high=30_000.0, log=True),
    "sparsity": (0.0, 0.05, 0.15, 0.3, 1.0),
    "optimizer": ("adam", "muon"),
}


def space(shape: Shape) -> Space:
    chosen = _OF_ANY_ROWS if shape.is_all_contents else _OF_ANY_ROWS | _OF_COLUMNS
    return chosen | {"integer_categories": (False, True)} if shape.integer_codes else chosen


def recipes(data: DataDefinition) -> Recipes:
    """In the order of what each adds to the ensemble of those before it, on tables of many kinds."""
    batch = next(size for fewer, size in _BATCHES if data.rows < fewer)
    adam: Params = {"width": 128, "batch_size": batch, "averaging": 0.15, "learning_rate": 1e-2, "weight_decay": 0.3}
    deep = adam | {"depth": 3, "activation": "gelu", "connection": "residual", "learning_rate": 2e-2}
    muon = deep | {"optimizer": "muon", "batch_size": 2 * batch, "weight_decay": 1.0}
    bold = {"learning_rate": 4e-2, "weight_decay": 0.5}
    narrow = {"depth": 2, "width": 64}
    codes = {"integer_categories": True}
    linear = adam | {"depth": 0, "learning_rate": 2e-2, "weight_decay": 0.0}

    def pieces(bins: int) -> Params:
        return {"embedding": "piecewise", "bins": bins}

    def waves(frequency: float) -> Params:
        return {"embedding": "periodic", "frequency": frequency}

    general: Recipes = [
        (1.5, adam | pieces(16) | codes | {"depth": 2, "batch_size": batch // 2}),
        (1.5, muon | pieces(48) | {"depth": 2, "activation": "relu"}),
        (1.5, muon | waves(0.3) | bold),
        (1.5, muon | waves(0.04) | {"noise": 0.08, "weight_decay": 0.3}),
        (1.5, deep | waves(5.0) | {"activation": "silu", "learning_rate": 4e-2, "weight_decay": 0.15}),
        (1.5, deep | pieces(16) | codes | narrow | {"sparsity": 0.3, "learning_rate": 1e-2}),
        (1.5, muon | waves(3.0) | codes | {"width": 64, "connection": "plain", "input_dropout": 0.1, "noise": 0.03}),
        (1.5, muon | bold | {"embedding": "none", "noise": 0.03}),
        (1.5, muon | waves(16.0) | bold | {"depth": 2}),
        (1.0, adam | waves(1.0) | narrow | {"sparsity": 0.05, "input_dropout": 0.1, "learning_rate": 2.5e-2}),
        (1.0, adam | pieces(48) | {"depth": 3, "connection": "normalised", "sparsity": 0.15, "noise": 0.03}),
        (1.5, muon | pieces(8) | {"depth": 2, "learning_rate": 1e-2, "weight_decay": 0.3}),
        (1.0, linear | pieces(12) | codes | {"penalty": 8.0}),
    ]
    columns = data.shape.code_positions.stop
    if 2 * columns < data.rows or data.shape.bags or data.shape.vectors:
        return general
    # With so many columns, little but a straight line can be learned: as ridge regression or the lasso would.
    line = linear | {"embedding": "none", "learning_rate": 3e-3, "batch_size": 1024}
    ridges: Recipes = [(3, line | {"penalty": share * columns}) for share in (0.3, 0.03, 2.0)]
    # A lasso's few weights have far to go, which needs a higher rate.
    lassos: Recipes = [(3, line | {"sparsity": sparsity, "learning_rate": 3e-2}) for sparsity in (1.0, 0.3)]
    return [ridges[0], lassos[0], ridges[1], lassos[1], ridges[2], *general]
