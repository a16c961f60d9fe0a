"""The default spaces for small images, and their recipes."""

import math

from automl.spec.definition import DataDefinition
from automl.spec.recipe import Params, Recipes
from automl.spec.space import Range, Space

_CONVOLUTIONS: Space = {
    "filters": Range(low=8, high=192, log=True),
    "convolutions": Range(low=1, high=2),
    "kernel_size": (3, 5),
    "padding": ("same", "valid"),
    "pooling": ("max", "average"),
    "batch_norm": (True, False),
    "dense_norm": (False, True),
    "depth": Range(low=1, high=3, log=True),
    "optimizer": ("adam", "muon"),
}
# It suits what is drawn by hand, and not what a camera has aligned.
_WARPED: Params = {"rotation": 12.0, "bend": 0.04}
_LONG: Params = {"label_smoothing": 0.05, "weight_decay": 0.2}  # for the recipes with many epochs
_BATCH_PIXELS = 2**20  # at most in a batch, since the memory of a step grows with them
_MOST_BLOCKS = 6
_LAST_SIDE = 8  # after a recipe's last block, since the first dense layer has weights for each of those pixels


def dense_space(data: DataDefinition) -> Space:
    most = min(1024, _fitting_batch(data))
    return {
        "batch_size": Range(low=min(16, math.ceil(most / 4)), high=most, log=True),
        "beta_2": (0.99,),
        "label_smoothing": Range(low=0.0, high=0.2),
        "shift": Range(low=0, high=max(1, max(data.shape.inputs[:2]) // 8)),
        "rotation": (0.0, 8.0, 12.0, 15.0),
        "bend": (0.0, 0.02, 0.04),
        "flip": (False, True),
    }


def conv_space(data: DataDefinition) -> Space:
    least = min(_usual_blocks(data) - 1, _MOST_BLOCKS)
    return dense_space(data) | {"blocks": Range(low=least, high=min(least + 3, _MOST_BLOCKS))} | _CONVOLUTIONS


def dense_recipes(data: DataDefinition) -> Recipes:
    shift = {"shift": round(min(data.shape.inputs[:2]) / 30)}
    small = _training(data) | {"depth": 2, "width": 256, "learning_rate": 2e-3}
    large = small | _LONG | {"width": 384, "learning_rate": 3e-3, "batch_size": 64 if data.rows < 5000 else 256}
    return [
        (0.6, small | shift),
        (4, large | shift | _WARPED),
        (3, large | {"dropout": 0.2}),
        (4, large | shift | _WARPED | {"depth": 3, "width": 256, "width_0": 384, "activation": "gelu"}),
    ]


def conv_recipes(data: DataDefinition) -> Recipes:
    side, blocks = max(data.shape.inputs[:2]), _usual_blocks(data)
    usual = _training(data) | {"blocks": blocks, "batch_norm": True, "learning_rate": 4e-3}
    usual |= {"depth": 1, "width": 128 if data.target.outputs <= 50 else 512}

    def filters(*counts: int) -> Params:
        return usual | {f"filters_{index}": count for index, count in enumerate(counts)}

    small, medium = filters(16, 32, 64, 96, 128, 128), filters(32, 64, 96, 128, 192, 192) | {"dropout": 0.2}
    long = _LONG | {"optimizer": "muon", "learning_rate": 1e-2, "shift": max(1, side // 24), "dense_norm": True}
    return [
        (0.6, small),  # with Adam, since a custom `build` takes its rate
        (0.6, small | {"flip": True}),  # so that the search learns at once whether mirroring helps
        (1.6, medium | long | {"convolutions": 2}),
        (1.6, filters(24, 48, 72, 96, 128, 128) | long | _WARPED | {"convolutions": 2, "padding": "valid"}),
        (1.6, medium | long | _WARPED | {"blocks": blocks + 1}),
    ]


def _usual_blocks(data: DataDefinition) -> int:
    return max(2, math.ceil(math.log2(max(data.shape.inputs[:2]) / _LAST_SIDE)))


def _training(data: DataDefinition) -> Params:
    usual = 32 if data.rows < 5000 else 128
    return {"label_smoothing": 0.1, "weight_decay": 0.05, "batch_size": min(usual, _fitting_batch(data))}


def _fitting_batch(data: DataDefinition) -> int:
    return max(1, _BATCH_PIXELS // math.prod(data.shape.inputs[:2]))
