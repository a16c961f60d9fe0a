"""What each released format version stored still opens whole. `tests/make_fixtures.py` says what a case holds."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import automl
from automl.store.records import Record
from automl.study.asking.options import Options
from automl.study.asking.request import resolve
from automl.study.loading import load_data
from tests.support import ROOT, assert_whole, has_checkpoint, opened

CASES = sorted(path.parent for path in (ROOT / "tests/fixtures").glob("*/*/study.toml"))
FINISHED = [case for case in CASES if (case / "export").exists()]
INTERRUPTED = [case for case in CASES if case not in FINISHED]
STORAGE = "sqlite:///studies.db"


def each_of(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: f"{case.parent.name}-{case.name}", indirect=True)


@pytest.fixture
def case(request, tmp_path):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)


def assert_holds(found, expected):
    """Later releases may show more, and word their notes anew."""
    if isinstance(expected, dict):
        for key in expected.keys() - {"notes"}:
            assert_holds(found[key], expected[key])
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == expected


def assert_same_arrays(prepared):
    found, expected = np.load(io.BytesIO(prepared.to_bytes())), np.load("arrays.npz")
    for name in set(expected) - {"test_repeated"}:
        np.testing.assert_array_equal(found[name], expected[name], name)


def assert_same_predictions(predictor):
    found = predictor.predict_frame(Path(next(Path().glob("new*")).name))
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(found.to_csv(index=False))), pd.read_csv("predictions.csv"), rtol=1e-4, atol=1e-5
    )


@each_of(CASES)
def test_a_study_shows_what_it_did_and_reading_changes_nothing(case):
    before = Path("studies.db").read_bytes()
    assert_holds(automl.open_study("study", STORAGE).summary(), json.loads(Path("show.json").read_text()))
    assert_same_arrays(load_data(resolve("study.toml", Options(storage=STORAGE))))
    assert Path("studies.db").read_bytes() == before


@pytest.mark.filterwarnings("ignore::UserWarning")
@each_of(FINISHED)
def test_a_study_predicts_as_it_did_and_so_do_its_old_and_its_new_export(case):
    study = automl.open_study("study", STORAGE)
    for predictor in (study.predictor, automl.load("export"), automl.load(study.export("again"))):
        assert_same_predictions(predictor)


@pytest.mark.filterwarnings("ignore::UserWarning")
@each_of([case for case in FINISHED if case.name in ("columns", "regression")])
def test_a_study_gets_intervals_reasons_and_drift_from_its_data_and_without_it_what_it_stored(case):
    study, new = automl.open_study("study", STORAGE), next(Path().glob("new*"))
    study._stored.save_last_run(resolve("study.toml", Options(storage=STORAGE)).run)  # where its data is now
    for predictor in (study.predictor, automl.load(study.export("again"))):
        assert predictor.predict_frame(new, interval=0.8, explain=1).notna().all(axis=None)
        assert predictor.drift(new).columns
    next(Path().glob("data.*")).unlink()
    bare = automl.open_study("study", STORAGE).predictor
    with pytest.raises(automl.InputError, match="where the data is at hand"):
        bare.predict_frame(new, interval=0.8)
    if bare.target.classes:
        assert bare.threshold_for("recall=0.8") == pytest.approx(study.predictor.threshold_for("recall=0.8"), abs=0.05)


@each_of(FINISHED)
def test_a_finished_study_resumes_on_its_split_and_stores_it(case):
    found = automl.optimize("study.toml", storage=STORAGE, trials=3, workers=1)
    assert_whole("study", STORAGE, 3)
    assert found.summary()["test"]["rows"] == json.loads(Path("show.json").read_text())["test"]["rows"]
    with opened("study", STORAGE) as study:
        assert study.artifact("split")
    assert_same_arrays(load_data(resolve("study.toml", Options(storage=STORAGE))))


@each_of([case for case in CASES if case.name == "stored_data"])
def test_stored_data_needs_no_file(case):
    Path("data.csv").unlink()
    assert_same_arrays(load_data(resolve("study", Options(storage=STORAGE))))


@each_of([case for case in CASES if case.name == "group"])
def test_data_that_would_be_split_in_another_way_is_refused(case):
    rows = pd.read_csv("data.csv")
    rows.assign(id=rows.id[::-1].to_numpy()).to_csv("data.csv", index=False)
    with pytest.raises(automl.InputError, match="not the data that 'study' was started with"):
        load_data(resolve("study.toml", Options(storage=STORAGE)))


@each_of(INTERRUPTED)
def test_an_interrupted_trial_goes_on_from_its_checkpoint(case):
    with opened("study", STORAGE) as study:
        header = json.loads(np.load(io.BytesIO(study.artifact("checkpoint", 0)))["header"].tobytes())
    done = len(header["progress"]["curves"]["loss"])
    automl.optimize("study.toml", storage=STORAGE, trials=1)
    (trial,) = assert_whole("study", STORAGE, 1)
    with opened("study", STORAGE) as study:
        found, expected = study.result().curves["val_loss"], json.loads(Path("curves.json").read_text())["val_loss"]
    assert found[:done] == expected[:done]
    # Another processor rounds in another way, and that grows with every step.
    np.testing.assert_allclose(found[done : done + 5], expected[done : done + 5], rtol=0.02)
    assert done < Record.of(trial).effort.epochs_trained == len(expected)


def test_the_two_studies_of_one_version_1_database_open(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/1", tmp_path, dirs_exist_ok=True)
    assert has_checkpoint("interrupted", STORAGE)
    assert automl.optimize("interrupted", storage=STORAGE).summary()["test"]["metrics"]["accuracy"] > 0.8
    assert_whole("interrupted", STORAGE, 1)

    study, expected = automl.open_study("finished", STORAGE), pd.read_csv("predictions.csv")
    for predictor in (automl.load("export"), study.predictor):
        assert list(predictor.predict("rows.csv")) == list(expected.prediction)
        np.testing.assert_allclose(predictor.predict_proba("rows.csv"), expected.iloc[:, 1:], atol=1e-5)
    assert study.report("report.html", data="rows.csv") == [], "the data is still recognised"
