"""The training loop, the networks and the metrics."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from automl.data.dataset import Dataset
from automl.networks import cost, files
from automl.networks.build import build
from automl.networks.runtime import keras, tf
from automl.search.blend import choose_blend
from automl.spec.encoding import Target
from automl.spec.recipe import Recipe, Shape
from automl.training import metrics
from automl.training.augment import augment
from automl.training.checkpoint import Checkpoint, Interrupted, restore
from automl.training.compiled import learning_rates, resident
from automl.training.loop import Diverged, EarlyStopping, Training
from tests.support import customers, prepared

DENSE = Recipe(width=(12, 8), activation=("relu", "tanh"), batch_size=16, epochs=3, learning_rate=0.01)
TABLE = prepared(customers(600).assign(hour=lambda rows: rows.months % 9), target="churn", folds=3).dataset


def target_of(classes):
    names = tuple(map(str, range(classes)))
    return Target(name="y", task="classification", classes=names, positive=1 if classes == 2 else None)


def images(height=6, width=6, rows=90):
    random = np.random.default_rng(0)
    pixels = random.integers(256, size=(rows, height, width, 1), dtype=np.uint8)
    shape = Shape(inputs=(height, width, 1), outputs=3, pixel_mean=128, pixel_spread=70)
    folds = np.where(np.arange(rows) < 20, 0, -1)
    return Dataset(pixels, random.integers(3, size=rows, dtype=np.int32), folds, shape, target_of(3))


def training_of(recipe, data, half=False):
    return Training(build(recipe, data, 0), data, recipe, "log_loss", 0, half)


def test_the_loop_matches_model_fit():
    """70 rows in batches of 16 end on a partial batch."""
    data = images()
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
        rows = ours.batches(epoch)
        history = stock.fit(data.inputs[rows], np.eye(3)[data.answers[rows]], 16, shuffle=False, verbose=0)
        assert ours.progress.curves["loss"][epoch] == pytest.approx(history.history["loss"][0], rel=1e-4)
    for found, expected in zip(ours.model.get_weights(), stock.get_weights(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_dropout_is_off_in_validation_and_the_graph_is_traced_once():
    training = training_of(dataclasses.replace(DENSE, dropout=0.5), data := images())
    training.run()
    np.testing.assert_allclose(
        training.validation_outputs(), training.model.predict(data.inputs[:20], verbose=0), atol=1e-5
    )
    assert training.compiled._train.experimental_get_tracing_count() == 1


@pytest.mark.parametrize(
    ("data", "changes", "half"),
    [
        (images(rows=200), {"filters": (4,), "batch_norm": True, "shift": 1, "rotation": 8.0, "flip": True}, False),
        (images(rows=200), {"shift": 1}, True),
        (TABLE, {"embedding": "periodic", "input_dropout": 0.2, "integer_categories": True}, False),
        (TABLE, {"embedding": "piecewise", "averaging": 0.3}, False),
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
    training = training_of(dataclasses.replace(DENSE, epochs=50), data := images(), half=True)
    training.run([EarlyStopping(training, 2)])
    losses = training.progress.curves["val_loss"]
    assert len(losses) == training.progress.best_epoch + 2 < 50
    stored = files.from_bytes(files.to_bytes(training.model))
    assert training.scores(stored(data.inputs[:20]).numpy())["log_loss"] == pytest.approx(min(losses), rel=1e-5)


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
        training_of(dataclasses.replace(DENSE, activation=("relu", "relu"), learning_rate=1e30), images()).run()


def test_a_fold_network_learns_nothing_from_its_own_validation_rows():
    recipe = dataclasses.replace(DENSE, embedding="piecewise", integer_categories=True)
    flipped = dataclasses.replace(TABLE, answers=np.where(TABLE.folds == 0, 1 - TABLE.answers, TABLE.answers))
    first, second = training_of(recipe, TABLE), training_of(recipe, flipped)
    first.run()
    second.run()
    own = len(TABLE.validation_rows[0])
    np.testing.assert_array_equal(first.validation_outputs()[:own], second.validation_outputs()[:own])
    assert not np.allclose(first.validation_outputs()[own:], second.validation_outputs()[own:])


@pytest.mark.parametrize("size", [(8, 8), (1, 28), (3, 2), (28, 28)])
@pytest.mark.parametrize("pooling", ["max", "average"])
def test_the_deepest_convolutions_fit_any_image_and_their_size_is_foreseen(size, pooling):
    changes = {"filters": (3,) * 6, "convolutions": 2, "kernel_size": 5, "batch_norm": pooling == "max"}
    recipe, data = dataclasses.replace(DENSE, pooling=pooling, **changes), images(*size)
    model = build(recipe, data, 0)
    assert model(data.inputs[:2]).shape == (2, 3)
    assert model.count_params() == cost.cost(recipe, data.shape).parameters


@pytest.mark.parametrize("embedding", ["none", "periodic", "piecewise"])
def test_a_table_networks_size_is_foreseen(embedding):
    recipe = dataclasses.replace(DENSE, embedding=embedding, integer_categories=embedding != "none")
    assert build(recipe, TABLE, 0).count_params() == cost.cost(recipe, TABLE.shape).parameters


@pytest.mark.parametrize("rotation", [0.0, 1e-4])
def test_shifts_and_flips_move_each_image_its_own_way(rotation):
    dot = np.zeros((400, 9, 9, 1), np.float32)
    dot[:, 4, 2] = 1
    moved = augment(tf.constant(dot), Recipe(shift=1, flip=True, rotation=rotation), [0, 0]).numpy()
    places = {divmod(int(image.argmax()), 9) for image in moved}
    assert places == {(row, column) for row in (3, 4, 5) for column in (1, 2, 3, 5, 6, 7)}


def test_a_mapped_file_is_used_in_place(tmp_path):
    np.save(tmp_path / "pixels.npy", np.zeros((100, 64), np.uint8))
    array = np.load(tmp_path / "pixels.npy", mmap_mode="c")
    tensor = resident(array)
    array[3, 3] = 7
    assert tensor[3, 3] == 7


@given(st.integers(0, 10**6), st.sampled_from([2, 4]))
def test_class_metrics_are_scikit_learns(seed, classes):
    random = np.random.default_rng(seed)
    answers, chances = np.arange(60) % classes, random.integers(1, 5, (60, classes)).astype(float)
    chances /= chances.sum(axis=1, keepdims=True)
    called, average = chances.argmax(axis=1), "binary" if classes == 2 else "macro"
    three = reference.precision_recall_fscore_support(answers, called, average=average, zero_division=0)
    expected = dict(zip(("precision", "recall", "f1"), three, strict=False)) | {
        "accuracy": reference.accuracy_score(answers, called),
        "balanced_accuracy": reference.balanced_accuracy_score(answers, called),
        "log_loss": reference.log_loss(answers, chances),
        "roc_auc": reference.roc_auc_score(answers, chances[:, 1] if classes == 2 else chances, multi_class="ovr"),
    }
    assert metrics.all_scores(answers, chances, target_of(classes)) == pytest.approx(expected)


def test_number_metrics_are_scikit_learns():
    answers, predictions = np.random.default_rng(0).normal(size=(2, 50))
    functions = {
        "rmse": reference.root_mean_squared_error,
        "mae": reference.mean_absolute_error,
        "r2": reference.r2_score,
    }
    expected = {name: function(answers, predictions) for name, function in functions.items()}
    assert metrics.all_scores(answers, predictions, Target(name="y", task="regression")) == pytest.approx(expected)


def test_an_interval_over_groups_is_wider_when_their_errors_go_together():
    groups, target = np.repeat(np.arange(10), 50), Target(name="y", task="regression")
    arguments = ("mae", np.zeros(500), groups.astype(float), target)
    assert np.ptp(metrics.interval(*arguments, units=groups)) > 4 * np.ptp(metrics.interval(*arguments))


def test_the_threshold_is_the_best_one_for_f1():
    random = np.random.default_rng(0)
    chance = random.beta(1, 8, 2000)
    arguments = ("f1", (random.random(2000) < chance).astype(int), np.stack([1 - chance, chance], 1), target_of(2))
    best = metrics.score(*arguments, metrics.best_threshold(*arguments))
    assert best >= max(metrics.score(*arguments, threshold) for threshold in np.linspace(0.01, 0.99, 99))


def test_the_blend_joins_trials_calibrates_them_and_keeps_to_a_size():
    random = np.random.default_rng(0)
    truth = random.normal(size=(3000, 2)) * [0, 2]
    answers = (random.random(3000) < 1 / (1 + np.exp(-truth[:, 1]))).astype(int)
    outputs = {trial: 3 * (truth + random.normal(size=(3000, 2)) * 0.5) for trial in range(3)}
    arguments = (outputs, dict.fromkeys(outputs, 100), answers, target_of(2), "log_loss")
    blend = choose_blend(*arguments)
    assert len(blend.members) == 3
    assert sum(member.weight for member in blend.members) == pytest.approx(1 / 3, abs=0.05)
    assert len(choose_blend(*arguments, max_parameters=250).members) == 2
