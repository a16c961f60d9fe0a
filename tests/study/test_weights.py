"""Rows that count by weight."""

import numpy as np
import pandas as pd
import pytest

import automl
from automl.final.baselines import score_baselines
from automl.networks.build import build
from automl.spec.recipe import Recipe
from automl.training.loop import Training
from tests.support import customers, prepared


def weighed(rows=400, seed=0):
    """Unweighted, the answer is a coin's. By weight it is 1 three times in four."""
    random = np.random.default_rng(seed)
    answers = random.integers(2, size=rows)
    return pd.DataFrame({"x": random.normal(size=rows), "y": answers, "count": 1 + 2 * answers})


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_network_learns_from_a_weight_what_it_learns_from_the_row_repeated(task):
    found = prepared(weighed(), target="y", weight="count", task=task, folds=1)
    data, recipe = found.dataset, Recipe(epochs=30, batch_size=10**4, learning_rate=0.05)
    rows = np.repeat(np.arange(len(data.answers)), data.weights.astype(int))
    repeated = type(data)(data.inputs[rows], data.answers[rows], data.folds[rows], data.shape, data.target)
    trainings = [
        Training(build(recipe, data, 0), each, recipe, "rmse" if task == "regression" else "f1", 0)
        for each in (data, repeated)
    ]
    for training in trainings:
        training.run()
    for own, other in zip(*(training.model.get_weights() for training in trainings), strict=True):
        np.testing.assert_allclose(own, other, atol=1e-4)
    assert trainings[0].progress.curves["val_loss"] == pytest.approx(trainings[1].progress.curves["val_loss"], rel=1e-4)
    assert found.definition.dropped == {"count": "the weight"}


def test_the_baselines_learn_and_score_by_weight():
    found = prepared(weighed(2000), target="y", weight="count")
    assert [each.value for each in score_baselines("accuracy", found.dataset, found.test)] == pytest.approx(
        [0.75] * 2, abs=0.04
    )


@pytest.mark.parametrize(("weight", "finding"), [(-1, "'-1'"), (None, "no usable weight"), ("many", "'many'")])
def test_a_wrong_weight_is_refused_and_one_of_0_leaves_its_row_out(weight, finding):
    rows = weighed().astype({"count": object})
    rows.loc[7, "count"] = weight
    with pytest.raises(automl.InputError, match=finding):
        prepared(rows, target="y", weight="count")
    rows.loc[7, "count"] = 0
    data = prepared(rows, target="y", weight="count").definition
    assert (data.rows + data.test_rows, "weight of 0" in data.notes[0]) == (399, True)


def test_a_study_scores_by_weight_resumes_only_with_the_same_and_evaluates_by_them():
    rows, new = weighed(), weighed(2000, 1)
    run = automl.optimize("weighed", rows, target="y", weight="count", trials=1, folds=2, store_data=True)
    assert run.predict_proba(new)[:, 1].mean() == pytest.approx(0.75, abs=0.06)
    assert run.summary()["test"]["metrics"]["accuracy"] > 0.65
    assert run.predictor.evaluate(new).metrics["accuracy"] == pytest.approx(0.75, abs=0.03)
    with pytest.warns(UserWarning, match="Each row counts once"):
        assert run.predictor.evaluate(new.drop(columns="count")).metrics["accuracy"] == pytest.approx(0.5, abs=0.04)
    with pytest.raises(automl.InputError, match="the weights"):
        automl.optimize("weighed", rows.assign(count=1), trials=2)
    assert automl.optimize("weighed", trials=2).summary()["model"]["validation"]["accuracy"] > 0.65


def test_an_estimator_takes_weights_and_groups():
    rows = weighed()
    fitted = automl.AutoMLRegressor(trials=1, options={"folds": 2}).fit(
        rows[["x"]].to_numpy(), rows.y, sample_weight=rows["count"], groups=np.arange(400) // 4
    )
    assert fitted.predict(rows[["x"]].to_numpy()).mean() == pytest.approx(0.75, abs=0.08)
    assert fitted.summary_["split"]["group"]
    with pytest.raises(automl.InputError, match="one value for each of the 400 rows"):
        automl.optimize("short", customers(), target="churn", weight=[1, 2])
