"""Choosing the final model."""

import numpy as np
import pytest

from automl.final.blend import choose_blend
from tests.support import target_of


def test_the_blend_joins_trials_calibrates_them_and_keeps_to_a_size():
    random = np.random.default_rng(0)
    truth = random.normal(size=(3000, 2)) * [0, 2]
    answers = (random.random(3000) < 1 / (1 + np.exp(-truth[:, 1]))).astype(int)
    outputs = {trial: 3 * (truth + random.normal(size=(3000, 2)) * 0.5) for trial in range(3)}
    arguments = (outputs, answers, target_of(2), "log_loss")
    blend = choose_blend(*arguments)
    assert len(blend.members) == 3
    assert sum(member.weight for member in blend.members) == pytest.approx(1 / 3, abs=0.05)
    assert len(choose_blend(*arguments, fits=lambda trials: len(trials) <= 2).members) == 2
