"""Networks on bags and on an encoder's vectors."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from automl.data.bags.rows import tensors_of
from automl.networks import custom, files
from automl.networks.build import build
from automl.networks.contents import fed, for_members
from automl.networks.cost import cost
from automl.networks.runtime import keras
from automl.spec.recipe import Recipe
from automl.training.checkpoint import restore, snapshot
from automl.training.loop import Training
from tests.contents import listings, reviews
from tests.support import prepared

HIDDEN = Recipe(
    width=(8,), activation=("relu",), ngram_size=40, ngram_dropout=0.2, views=2, learning_rate=0.02, epochs=2
)
RECIPES = [
    HIDDEN,
    Recipe(without_ngrams=frozenset([0]), without_pretrained=frozenset([1]), word_pairs=False, learning_rate=0.02),
    Recipe(without_ngrams=frozenset([0, 1])),
]


@pytest.fixture(scope="module")
def data(tiny_encoders, tmp_path_factory):
    path = listings(tmp_path_factory.mktemp("shop"), 80)
    pd.read_csv(path).assign(title=reviews(80, 5).review).to_csv(path, index=False)
    return prepared(path, target="sold", folds=3, seconds=1e6, **tiny_encoders).embedded().dataset


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_stored_network_gives_a_row_what_its_fold_gave_it_in_validation(recipe, data):
    training = Training(build(recipe, data, 0), data, recipe, "log_loss", 0)
    training.run()
    model = files.from_bytes(files.to_bytes(training.model))
    outputs = fed(model, for_members(tensors_of(data.inputs), 3)).numpy()
    by_fold = np.concatenate([outputs[rows, member] for member, rows in enumerate(data.validation_rows)])
    np.testing.assert_allclose(by_fold, training.validation_outputs(), atol=1e-5)
    assert model.count_params() == cost(recipe, data.shape).parameters


def test_a_fold_learns_nothing_from_the_rows_that_validate_it(data):
    def outputs_after_training(data):
        training = Training(build(HIDDEN, data, 0), data, HIDDEN, "log_loss", 0)
        training.run()
        return fed(training.model, for_members(tensors_of(data.inputs), 3)).numpy()

    other = dataclasses.replace(data, answers=np.where(data.folds == 0, 1 - data.answers, data.answers))
    before, after = outputs_after_training(data), outputs_after_training(other)
    np.testing.assert_allclose(before[:, 0], after[:, 0], atol=1e-6)
    assert np.abs(before[:, 1] - after[:, 1]).max() > 0.01


def test_training_goes_on_from_a_checkpoint_to_the_same_weights(data):
    whole, resumed = (Training(build(HIDDEN, data, 0), data, HIDDEN, "log_loss", 0) for _ in range(2))
    whole.run(last_epoch=1)
    restore(resumed, snapshot(whole))
    whole.run()
    resumed.run()
    for own, other in zip(whole.model.get_weights(), resumed.model.get_weights(), strict=True):
        np.testing.assert_array_equal(own, other)


def test_a_network_of_the_users_own_gets_the_bags_and_vectors_too(data):
    shape = data.shape.replace(members=1)
    single = dataclasses.replace(data, shape=shape, folds=np.where(data.folds == 0, 0, -1))
    model = custom.wrap(
        lambda inputs, outputs: keras.Sequential([keras.Input(inputs), keras.layers.Dense(outputs)]), shape
    )
    training = Training(model, single, Recipe(learning_rate=0.02), "log_loss", 0)
    training.run()
    outputs = fed(model, tensors_of(single.inputs[single.validation_rows[0]]))
    np.testing.assert_allclose(outputs, training.validation_outputs(), atol=1e-5)
    assert any(np.any(kernel) for layer in model.layers for kernel in getattr(layer, "kernels", ()))
