"""Which losses and links a number gets."""

import numpy as np
import pandas as pd
import pytest

from automl.errors import InputError
from automl.search import defaults, space
from automl.search.defaults import losses
from automl.spec.encoding import Target
from automl.spec.recipe import Recipe
from tests.support import defined

NOISE = np.random.default_rng(0).normal(size=(2, 300))
AMOUNTS = np.exp(1.5 * NOISE[1])


def definition_for(answers, **options):
    return defined("s", pd.DataFrame({"x": NOISE[0], "y": answers}), target="y", task="regression", **options)


def first_tried(definition):
    recipes = [definition.recipe(space.fitted(definition, each)) for each in defaults.recipes_of(definition)[:4]]
    return {(recipe.loss, recipe.has_log_link) for recipe in recipes}


@pytest.mark.parametrize(
    ("answers", "options", "tried"),
    [
        (NOISE[1], {}, {("squared", False), ("huber", False)}),
        (2000 + NOISE[1], {}, {("squared", False), ("huber", False)}),
        (AMOUNTS, {"space": {"link": "identity"}}, {("squared", False)}),
        (5 + NOISE[1], {}, {("squared", False), ("huber", False), ("poisson", True), ("huber", True)}),
        (AMOUNTS, {}, {("gamma", True), ("tweedie", True), ("poisson", True)}),
        (AMOUNTS * (NOISE[1] > 0), {}, {("tweedie", True), ("poisson", True)}),
        (AMOUNTS, {"metric": "mae"}, {("absolute", True)}),
        (AMOUNTS, {"training": "plain"}, {("squared", False)}),
    ],
)
def test_the_first_recipes_try_the_losses_that_suit_the_target(answers, options, tried):
    assert first_tried(definition_for(answers, **options)) == tried


def test_skewed_amounts_that_are_never_0_get_no_link_that_could_predict_it():
    assert definition_for(AMOUNTS).space["link"] == ("log",)


@pytest.mark.parametrize("asked", [{"link": "log"}, {"loss": ["squared", "poisson"]}])
def test_a_log_link_is_refused_for_negative_answers(asked):
    with pytest.raises(InputError, match="negative values"):
        definition_for(NOISE[1], space=asked)


@pytest.mark.parametrize(("least", "becomes"), [(1, ("gamma", True)), (0, ("tweedie", True)), (-1, ("squared", False))])
def test_a_trial_for_newer_rows_gives_up_what_their_answers_rule_out(least, becomes):
    signs = {"never_negative": least >= 0, "always_positive": least > 0}
    recipe = Recipe.of(losses.possible({"loss": "gamma"}, Target(name="y", task="regression", **signs)))
    assert (recipe.loss, recipe.has_log_link) == becomes
