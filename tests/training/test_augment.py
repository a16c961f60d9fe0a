"""How training images are moved."""

import numpy as np
import pytest

from automl.networks.runtime import tf
from automl.spec.recipe import Recipe
from automl.training.augment import augment


def augmented(images, **changes):
    return augment(tf.constant(images, tf.float32), Recipe(**changes), tf.constant([0, 1])).numpy()


@pytest.mark.parametrize("rotation", [0.0, 1e-4])
def test_shifts_and_flips_move_each_image_its_own_way(rotation):
    dot = np.zeros((400, 9, 9, 1))
    dot[:, 4, 2] = 1
    places = {divmod(int(image.argmax()), 9) for image in augmented(dot, shift=1, flip=True, rotation=rotation)}
    assert places == {(row, column) for row in (3, 4, 5) for column in (1, 2, 3, 5, 6, 7)}


@pytest.mark.parametrize("shape", [(1, 5, 7, 3), (37, 6, 2, 3), (32, 1, 8, 1)])
def test_a_faint_warp_leaves_every_pixel_in_its_image_and_its_channel(shape):
    images = np.random.default_rng(0).random(shape)
    np.testing.assert_allclose(augmented(images, rotation=1e-5, bend=1e-7), images, atol=1e-4)


def test_a_bend_moves_neighbours_alike_and_as_far_as_its_share_of_each_side():
    places = np.tile(np.indices((20, 60)).transpose(1, 2, 0), (16, 1, 1, 1))  # each pixel holds where it is
    moves = (augmented(places, bend=0.04) - places)[:, 2:-2, 5:-5]
    np.testing.assert_allclose(moves.std(axis=(0, 1, 2)), 0.04 * np.array([20, 60]) / 3**0.5, rtol=0.15)
    assert np.abs(np.diff(moves, axis=2)).mean() < 0.2 * np.abs(moves).mean()


def test_a_rotation_turns_both_ways_up_to_its_degrees():
    places = np.tile(np.indices((21, 21)).transpose(1, 2, 0), (16, 1, 1, 1))
    down, right = (augmented(places, rotation=10.0)[:, 10, 15] - 10).T
    degrees = np.degrees(np.arctan2(down, right))
    assert -12 < degrees.min() < -5 < 5 < degrees.max() < 12
