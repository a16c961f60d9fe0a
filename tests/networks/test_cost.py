"""A network's size is known without building it."""

import dataclasses

import pytest

from automl.networks import cost
from automl.networks.build import build
from automl.spec.recipe import Recipe
from tests.support import customers, noise_images, prepared

DENSE = Recipe(width=(12, 8), activation=("relu", "tanh"), batch_size=16, epochs=3, learning_rate=0.01)


TABLE = prepared(customers(600).assign(hour=lambda rows: rows.months % 9), target="churn", folds=3).dataset


@pytest.mark.parametrize("size", [(8, 8), (1, 28), (3, 2), (28, 28)])
@pytest.mark.parametrize(("pooling", "padding"), [("max", "same"), ("average", "same"), ("max", "valid")])
def test_the_deepest_convolutions_fit_any_image_and_their_size_is_foreseen(size, pooling, padding):
    changes = {"filters": (3,) * 6, "convolutions": 2, "kernel_size": 5, "batch_norm": pooling == "max"}
    changes |= {"padding": padding, "dense_norm": padding == "valid"}
    recipe, data = dataclasses.replace(DENSE, pooling=pooling, **changes), noise_images(*size)
    model = build(recipe, data, 0)
    assert model(data.inputs[:2]).shape == (2, 3)
    assert model.count_params() == cost.cost(recipe, data.shape).parameters


@pytest.mark.parametrize("embedding", ["none", "periodic", "piecewise"])
def test_a_table_networks_size_is_foreseen(embedding):
    recipe = dataclasses.replace(DENSE, embedding=embedding, integer_categories=embedding != "none")
    assert build(recipe, TABLE, 0).count_params() == cost.cost(recipe, TABLE.shape).parameters
