"""Networks as ONNX. Their weights are random, so nothing trains."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import automl
from automl.data.inputs import INPUTS
from automl.networks import custom
from automl.networks.build import build
from automl.networks.runtime import keras
from automl.predictor.convert import converted
from automl.predictor.exporting import write_export
from automl.predictor.in_keras import KerasNetwork
from automl.predictor.in_onnx import OnnxNetwork
from automl.predictor.predictor import Predictor
from automl.spec.recipe import Recipe
from automl.spec.space import ACTIVATIONS
from tests.contents import listings, reviews
from tests.support import LIGHT, customers, noise_images, prepared, run

DEEP = {"width": (6, 9, 4) * 3, "activation": ACTIVATIONS}


def randomised(*models):
    random = np.random.default_rng(0)
    for variable in (variable for model in models for variable in model.trainable_variables):
        variable.assign_add(random.normal(0, 0.1, variable.shape).astype(np.float32))
    return KerasNetwork(models, (0.7, 0.4, 0.2)[: len(models)])


def assert_converts(data, sample, *recipes):
    network = randomised(*(build(recipe, data, 0) for recipe in recipes))
    in_onnx = OnnxNetwork(converted(network, data.target, sample), network.weights, None)
    np.testing.assert_allclose(in_onnx.outputs(data.inputs), network.outputs(data.inputs), rtol=1e-4, atol=1e-4)


def test_every_layer_of_a_table_converts():
    table = customers(400).drop(columns="churn").assign(shop=[f"s{row % 40}" for row in range(400)])
    found = prepared(table, target="spend", folds=2, split="random")
    assert_converts(
        found.dataset,
        INPUTS["rows"].made_up(found.definition.encoding),
        Recipe(**DEEP, embedding="periodic", connection="residual", noise=0.1, dropout=0.1),
        Recipe(embedding="piecewise", loss="tweedie", link="log", integer_categories=True),
    )


@pytest.mark.parametrize("without", [[], [0], [0, 1]])
def test_bags_and_vectors_convert(without, tiny_encoders, tmp_path):
    path = listings(tmp_path, 60)
    pd.read_csv(path).assign(title=reviews(60, 5).review).to_csv(path, index=False)
    found = prepared(path, target="sold", folds=3, seconds=1e6, **tiny_encoders).embedded()
    recipe = Recipe(width=(8,), activation=("relu",), ngram_size=40, views=2, without_ngrams=frozenset(without))
    assert_converts(found.dataset, INPUTS["rows"].made_up(found.definition.encoding), recipe)


def test_convolutions_convert():
    data = noise_images(8, 8)
    normed = Recipe(filters=(4, 4), batch_norm=True, dense_norm=True, width=(5,), activation=("gelu",))
    assert_converts(data, data.inputs[:4], normed, Recipe(filters=(3,), pooling="average", padding="valid"))


def test_a_network_that_cannot_be_converted_predicts_through_keras_and_its_export_says_so():
    def own(inputs, outputs):
        rows = keras.Input(inputs)
        return keras.Model(rows, keras.layers.Dense(outputs)(keras.ops.erfinv(keras.ops.tanh(rows) / 2)))

    table = customers(100).drop(columns="spend")
    data = prepared(table, target="churn", folds=1).definition
    predictor = Predictor(data.encoding, data.target, "log_loss", randomised(custom.wrap(own, data.shape)))
    assert "cannot be converted" in write_export(predictor, Path("model"), lambda cause: cause, False)
    assert "predicts through Keras" in Path("model/README.md").read_text()
    np.testing.assert_allclose(automl.load("model").predict_proba(table), predictor.predict_proba(table), atol=1e-6)
    assert "need TensorFlow" in run(".", "serve", "--model", "model", "--port", 0, command=LIGHT, status=2).stderr
