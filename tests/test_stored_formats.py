"""What each format version stored still opens whole."""

import shutil

import numpy as np
import pandas as pd
import pytest

import automl
from tests.support import ROOT, assert_whole, has_checkpoint


@pytest.fixture(params=sorted((ROOT / "tests/fixtures").iterdir()), ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def test_an_export_and_a_finished_study_predict_as_they_did(stored):
    study = automl.open_study("finished", f"sqlite:///{stored}/studies.db")
    expected = pd.read_csv(stored / "predictions.csv")
    for predictor in (automl.load(stored / "export"), study.predictor):
        assert list(predictor.predict(stored / "rows.csv")) == list(expected.prediction)
        np.testing.assert_allclose(predictor.predict_proba(stored / "rows.csv"), expected.iloc[:, 1:], atol=1e-5)
    assert study.report(stored / "report.html", data=stored / "rows.csv") == [], "the data is still recognised"


def test_an_interrupted_study_goes_on(stored):
    storage = f"sqlite:///{stored}/studies.db"
    assert has_checkpoint("interrupted", storage)
    assert automl.optimize("interrupted", storage=storage).summary()["test"]["metrics"]["accuracy"] > 0.8
    assert_whole("interrupted", storage, 1)
