"""The rules of `--decide`."""

import numpy as np
import pytest

from automl.errors import InputError
from automl.scoring.rules import threshold_for, thresholds_of
from tests.support import target_of


def sample(seed):
    random = np.random.default_rng(seed)
    chance = 0.8 * random.beta(1, 2, 50_000)
    return (random.random(len(chance)) < chance).astype(int), np.stack([1 - chance, chance], axis=1)


TABLE = thresholds_of(*sample(0), target_of(2), None)


def called_on_new_rows(rule):
    answers, chances = sample(1)
    return answers == 1, chances[:, 1] >= threshold_for(rule, target_of(2), lambda: TABLE)


def test_each_rule_does_on_new_rows_what_it_asks():
    positive, called = called_on_new_rows("precision=0.6")
    assert positive[called].mean() == pytest.approx(0.6, abs=0.02)
    assert called_on_new_rows(" Recall = 90%")[1][positive].mean() == pytest.approx(0.9, abs=0.01)
    assert called_on_new_rows("top=0.1")[1].mean() == pytest.approx(0.1, abs=0.005)

    def cost(rule):
        called = called_on_new_rows(rule)[1]
        return 5 * (positive & ~called).sum() + (called & ~positive).sum()

    assert cost("cost=5") < min(cost(f"threshold={other}") for other in (0.05, 0.1, 0.25, 0.5))


@pytest.mark.parametrize(
    ("rule", "finding"),
    [
        ("precision=0.99", r"The most is 0\.[789]"),
        ("top=0.000001", "The least is 0.0002"),
        ("recall=90", "at most 1"),
        ("cost=nan", "above 0"),
        ("cost", "cost=5"),
        ("best", "no rule"),
    ],
)
def test_a_rule_that_cannot_be_met_says_what_can(rule, finding):
    with pytest.raises(InputError, match=finding):
        called_on_new_rows(rule)


def test_more_classes_take_no_rule():
    with pytest.raises(InputError, match="3 classes"):
        threshold_for("cost=2", target_of(3), lambda: TABLE)
