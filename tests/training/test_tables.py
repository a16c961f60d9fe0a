"""What only table networks have: losses and links, penalties, Muon and connections."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from automl.networks import cost, files
from automl.networks.build import build
from automl.networks.runtime import tf
from automl.scoring.tasks import predictions_of
from automl.spec.recipe import Recipe
from automl.training import muon
from automl.training.loop import Training
from tests.support import prepared

LINEAR = Recipe(epochs=150, batch_size=4096, learning_rate=0.05, schedule="linear")


def trained(table, **changes):
    data = prepared(table, target="y", folds=1, split="random", task="regression").dataset
    recipe = dataclasses.replace(LINEAR, **changes)
    training = Training(build(recipe, data, 0), data, recipe, "rmse", 0)
    training.run()
    rows = data.training_rows[0]
    inputs = np.asarray(data.inputs[rows], np.float32)
    outputs = files.from_bytes(files.to_bytes(training.model))(inputs[:, None]).numpy()[:, 0]
    return inputs, data.answers[rows], predictions_of(outputs, data.target)


@pytest.mark.parametrize(
    ("loss", "aim"), [("gamma", np.mean), ("tweedie", np.mean), ("poisson", np.mean), ("absolute", np.median)]
)
def test_a_loss_aims_at_the_mean_or_the_median_of_skewed_amounts(loss, aim):
    random = np.random.default_rng(0)
    is_large = random.random(1000) < 0.5
    table = pd.DataFrame({"size": np.where(is_large, "large", "small"), "y": random.lognormal(3 + is_large)})
    inputs, answers, predictions = trained(table, loss=loss, link="log")
    for code in np.unique(inputs):
        own = inputs[:, 0] == code
        assert predictions[own] == pytest.approx(aim(answers[own]), rel=0.03)


def columns(rows, count):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, count))).add_prefix("x")
    return table.assign(y=table.x0 + random.normal(size=rows))


def test_a_linear_network_with_a_penalty_is_ridge_regression():
    inputs, answers, predictions = trained(columns(100, 120), penalty=30.0, learning_rate=0.01, epochs=300)
    np.testing.assert_allclose(predictions, Ridge(30).fit(inputs, answers).predict(inputs), atol=0.03)


def test_sparsity_mutes_the_useless_columns():
    inputs, _, predictions = trained(columns(400, 30), sparsity=3.0)
    slopes = np.abs(Ridge(1e-6).fit(inputs, predictions).coef_)
    assert slopes[0] > 0.5 > 50 * np.median(slopes)


@pytest.mark.parametrize("shape", [(2, 8, 20), (2, 20, 8)])
def test_muon_moves_a_kernel_about_as_far_in_a_faint_direction_as_in_a_strong_one(shape):
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=shape), full_matrices=False)
    gradient = tf.constant(left * np.geomspace(1, 0.05, 8) @ right, tf.float32)
    kernel, momentum = tf.Variable(tf.zeros(shape)), tf.Variable(tf.zeros(shape))
    muon.move(kernel, momentum, gradient, 1.0)
    moves = np.diagonal(left.swapaxes(1, 2) @ -kernel.numpy() @ right.swapaxes(1, 2), axis1=1, axis2=2)
    assert 0 < moves.max() / 2 < moves.min()


def test_residual_layers_of_any_widths_are_stored_whole_and_their_size_is_foreseen():
    data = prepared(columns(100, 3), target="y", folds=2).dataset
    recipe = Recipe(width=(6, 9, 9, 4), activation=("relu",) * 4, connection="residual", noise=0.5)
    model, rows = build(recipe, data, 0), np.ones((5, 2, 3), np.float32)
    np.testing.assert_array_equal(files.from_bytes(files.to_bytes(model))(rows), model(rows))
    assert not np.array_equal(model(rows, training=True), model(rows))
    assert model.count_params() == cost.cost(recipe, data.shape).parameters
