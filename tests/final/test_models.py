"""The final model, and training its members again."""

import dataclasses
import io
import zipfile

import numpy as np
import pytest

import automl
from automl.networks.runtime import keras
from automl.store import artifacts
from tests.churn import LIMIT, NAME, table
from tests.support import opened, run


def test_the_size_limit_holds_and_baselines_are_shown(churn_study):
    assert sum(model.count_params() for model in churn_study.models) <= LIMIT
    assert churn_study.trials().parameters.max() <= LIMIT
    assert [baseline["name"] for baseline in churn_study.summary()["baselines"]] == ["linear model", "boosted trees"]
    front = churn_study.summary()["pareto_front"]
    assert [point["parameters"] for point in front] == sorted(point["parameters"] for point in front)
    assert [point["value"] for point in front] == sorted((point["value"] for point in front), reverse=True)


def test_a_trial_that_was_not_kept_is_trained_again_to_the_same_model(churn_folder, tmp_path):
    run(churn_folder, "copy", "--study", NAME, "--to", storage := f"sqlite:///{tmp_path}/copy.db")
    copy = automl.open_study(NAME, storage)
    number = copy.study.best_trial.number
    with opened(NAME, storage) as stored:
        with zipfile.ZipFile(io.BytesIO(content := stored.artifact("model", number))) as archive:
            assert "config.json" in archive.namelist()
        stored.write(lambda connection: artifacts.remove(connection, artifacts.of(stored.key, "model", number)))
    (tmp_path / "kept.keras").write_bytes(content)
    (again,) = automl.load(copy.export(tmp_path / "model", trial=number)).models
    for found, expected in zip(
        again.get_weights(), keras.saving.load_model(tmp_path / "kept.keras").get_weights(), strict=True
    ):
        np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("newer", [False, True])
def test_a_refit_trains_on_all_rows_and_says_whose_score_it_shows(newer, churn_study, tmp_path):
    rows = table(500, 2).replace({"pro": "gold"})
    refitted = automl.load(churn_study.export(tmp_path / "model", refit=True, data=rows if newer else None))
    assert "before refitting" in (tmp_path / "model/README.md").read_text()
    assert ("gold" in refitted.encoding.columns[0].levels) == newer
    fresh = table(200, 3).replace({"pro": "gold"} if newer else {})
    assert refitted.evaluate(fresh).metrics["accuracy"] > 0.8
    assert not np.allclose(
        refitted.predict_proba(fresh), dataclasses.replace(churn_study.predictor, on_note=len).predict_proba(fresh)
    )
