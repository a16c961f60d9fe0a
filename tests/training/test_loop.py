"""The training loop, its callbacks and its checkpoints."""

import dataclasses

import numpy as np
import pytest

from automl.networks import files
from automl.networks.build import build
from automl.networks.runtime import keras, tf
from automl.spec.recipe import Recipe
from automl.training.checkpoint import Checkpoint, Interrupted, restore
from automl.training.compiled import resident
from automl.training.loop import Diverged, EarlyStopping, Training
from automl.training.optimiser import learning_rates
from tests.support import customers, noise_images, prepared

DENSE = Recipe(width=(12, 8), activation=("relu", "tanh"), batch_size=16, epochs=3, learning_rate=0.01)


TABLE = prepared(customers(600).assign(hour=lambda rows: rows.months % 9), target="churn", folds=3).dataset


def training_of(recipe, data, half=False):
    return Training(build(recipe, data, 0), data, recipe, "log_loss", 0, half)


def test_the_last_batch_is_filled_up_so_that_no_normalisation_sees_a_single_row():
    """70 rows in batches of 23 would leave one."""
    data = noise_images()
    training = training_of(dataclasses.replace(DENSE, filters=(4,), dense_norm=True, batch_size=23, epochs=1), data)
    training.run()
    assert training.batches(0).shape == (4, 23)
    assert set(training.batches(0).flat) == set(data.training_rows[0])
    assert training.progress.curves["loss"] == [pytest.approx(np.log(3), rel=0.4)]


def test_a_batch_of_one_row_is_not_normalised_in_dense_layers():
    assert [Recipe.of({"batch_size": size, "dense_norm": True}).dense_norm for size in (1, 2)] == [False, True]


def test_the_loop_matches_model_fit():
    data = noise_images()
    recipe = dataclasses.replace(
        DENSE, filters=(4,), batch_norm=True, schedule="cosine", weight_decay=0.1, label_smoothing=0.1, beta_2=0.99
    )
    ours, stock = training_of(recipe, data), build(recipe, data, 0)
    ours.run()

    class Rates(keras.optimizers.schedules.LearningRateSchedule):
        def __call__(self, step):
            return tf.gather(learning_rates(recipe, np.arange(16), 15), tf.cast(step, tf.int32))

    optimizer = keras.optimizers.AdamW(Rates(), weight_decay=0.1, beta_2=0.99)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    stock.compile(
        optimizer, keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=0.1), jit_compile=False
    )
    for epoch in range(3):
        rows = ours.batches(epoch).ravel()
        history = stock.fit(data.inputs[rows], np.eye(3)[data.answers[rows]], 16, shuffle=False, verbose=0)
        assert ours.progress.curves["loss"][epoch] == pytest.approx(history.history["loss"][0], rel=1e-4)
    for found, expected in zip(ours.model.get_weights(), stock.get_weights(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_models_own_penalties_constraints_and_assignments_act_as_in_model_fit():
    def model():
        keras.utils.set_random_seed(0)
        own = {"kernel_regularizer": "l2", "activity_regularizer": "l1", "kernel_constraint": "unit_norm"}
        layers = [keras.layers.Rescaling(1 / 255), keras.layers.Flatten(), keras.layers.Dense(8, **own)]
        return keras.Sequential(
            [keras.Input((6, 6, 1)), *layers, keras.layers.SpectralNormalization(keras.layers.Dense(3))]
        )

    data, stock = noise_images(), model()
    ours = Training(model(), data, dataclasses.replace(DENSE, epochs=1), "log_loss", 0)
    ours.run()
    rows = ours.batches(0).ravel()
    stock.compile(keras.optimizers.Adam(0.01), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    stock.fit(data.inputs[rows], data.answers[rows], 16, shuffle=False, verbose=0)
    for found, expected in zip(ours.model.get_weights(), stock.get_weights(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_dropout_is_off_in_validation_and_the_graph_is_traced_once():
    training = training_of(dataclasses.replace(DENSE, dropout=0.5), data := noise_images())
    training.run()
    np.testing.assert_allclose(
        training.validation_outputs(), training.model.predict(data.inputs[:20], verbose=0), atol=1e-5
    )
    assert training.compiled._train.experimental_get_tracing_count() == 1


@pytest.mark.parametrize(
    ("data", "changes", "half"),
    [
        (
            noise_images(rows=200),
            {"filters": (4,), "batch_norm": True, "shift": 1, "rotation": 8.0, "flip": True, "optimizer": "muon"},
            False,
        ),
        (noise_images(rows=200), {"shift": 1}, True),
        (TABLE, {"embedding": "periodic", "input_dropout": 0.2, "integer_categories": True}, False),
        (TABLE, {"embedding": "piecewise", "averaging": 0.3}, False),
        (
            TABLE,
            {"optimizer": "muon", "connection": "residual", "noise": 0.1, "sparsity": 0.1, "averaging": 0.3},
            False,
        ),
    ],
)
def test_training_resumed_from_checkpoints_ends_on_the_same_weights(data, changes, half):
    recipe = dataclasses.replace(DENSE, dropout=0.3, schedule="linear", **changes)
    whole = training_of(recipe, data, half)
    whole.run([EarlyStopping(whole, 0)])
    saved = []
    for pause in (True, True, True, False):  # the first call of each start ends in the middle of an epoch
        part = training_of(recipe, data, half)
        if saved:
            restore(part, saved[-1])
        try:
            part.run([EarlyStopping(part, 0), Checkpoint(part, saved.append, 999, lambda pause=pause: pause)])
        except Interrupted:
            assert pause
    assert len(saved) == 3
    assert part.progress.curves["val_loss"] == whole.progress.curves["val_loss"]
    for found, expected in zip(part.model.get_weights(), whole.model.get_weights(), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_early_stopping_restores_the_best_weights_and_the_stored_model_has_them():
    training = training_of(dataclasses.replace(DENSE, epochs=50), data := noise_images(), half=True)
    training.run([EarlyStopping(training, 2)])
    losses = training.progress.curves["val_loss"]
    assert len(losses) == training.progress.best_epoch + 2 < 50
    stored = files.from_bytes(files.to_bytes(training.model))
    assert training.scores(stored(data.inputs[:20]).numpy())[0]["log_loss"] == pytest.approx(min(losses), rel=1e-5)


@pytest.mark.parametrize("steps", [1, 4])
def test_with_averaging_the_model_holds_the_mean_of_the_weights_that_training_passed_through(steps):
    recipe = dataclasses.replace(DENSE, batch_size=TABLE.rows_per_epoch // steps, epochs=5)  # one term for each epoch
    plain, averaged, passed = (
        training_of(recipe, TABLE),
        training_of(dataclasses.replace(recipe, averaging=1), TABLE),
        [],
    )
    plain.run([keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: passed.append(plain.model.get_weights()))])
    averaged.run()
    assert plain.steps_per_epoch == steps
    for found, each in zip(averaged.model.get_weights(), zip(*passed, strict=True), strict=True):
        np.testing.assert_allclose(found, np.mean(each, axis=0), atol=1e-5)


def test_a_diverging_network_is_reported():
    with pytest.raises(Diverged):
        training_of(dataclasses.replace(DENSE, activation=("relu", "relu"), learning_rate=1e30), noise_images()).run()


def test_a_fold_network_learns_nothing_from_its_own_validation_rows():
    recipe = dataclasses.replace(DENSE, embedding="piecewise", integer_categories=True)
    flipped = dataclasses.replace(TABLE, answers=np.where(TABLE.folds == 0, 1 - TABLE.answers, TABLE.answers))
    first, second = training_of(recipe, TABLE), training_of(recipe, flipped)
    first.run()
    second.run()
    own = len(TABLE.validation_rows[0])
    np.testing.assert_array_equal(first.validation_outputs()[:own], second.validation_outputs()[:own])
    assert not np.allclose(first.validation_outputs()[own:], second.validation_outputs()[own:])


def test_muon_moves_the_convolutions_and_leaves_the_head_to_adam():
    data, recipe = noise_images(), dataclasses.replace(DENSE, filters=(4,), epochs=1, batch_size=1000)
    trainings = [training_of(dataclasses.replace(recipe, optimizer=name), data) for name in ("adam", "muon")]
    for training in trainings:
        training.run()
    by_adam, by_muon = (training.model.get_weights() for training in trainings)
    assert [
        weights.ndim for weights, other in zip(by_adam, by_muon, strict=True) if not np.allclose(weights, other)
    ] == [4]


def test_a_mapped_file_is_used_in_place(tmp_path):
    np.save(tmp_path / "pixels.npy", np.zeros((100, 64), np.uint8))
    array = np.load(tmp_path / "pixels.npy", mmap_mode="c")
    tensor = resident(array)
    array[3, 3] = 7
    assert tensor[3, 3] == 7
