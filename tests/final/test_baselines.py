"""The models that ours is set beside."""

import numpy as np
import pandas as pd

from automl.final.baselines import score_baselines
from tests.support import customers, prepared


def test_both_baselines_learn_a_table_with_many_categories():
    ready = prepared(customers(2000).drop(columns="spend"), target="churn", folds=2)
    found = score_baselines("f1", ready.dataset, ready.test)
    assert [(each.name, each.value > 0.75) for each in found] == [("linear model", True), ("boosted trees", True)]


def test_the_linear_model_is_tuned():
    """With nearly as many columns as rows, a default penalty does far worse than the mean."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(100, 70))).add_prefix("x").assign(y=random.normal(size=100))
    ready = prepared(rows, target="y")
    linear, _ = score_baselines("rmse", ready.dataset, ready.test)
    assert linear.value < 1.2 * np.sqrt(np.mean((ready.test.answers - ready.dataset.target.mean) ** 2))


def test_by_absolute_error_the_trees_learn_an_amount_that_is_mostly_zero():
    rows = pd.DataFrame({"x": np.random.default_rng(0).normal(size=1000)})
    ready = prepared(rows.assign(y=np.where(rows.x > 0.5, 400.0 + rows.x, 0)), target="y")
    _, trees = score_baselines("mae", ready.dataset, ready.test)
    assert trees.value < 0.1 * ready.test.answers.mean()
