"""From a finished study to predictions, exports, the report and the dashboard."""

import dataclasses
import io
import json
import re
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import requests
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import automl
from automl.networks.runtime import keras
from automl.store import artifacts
from tests.support import customers, free_port, opened, run, started, wait_for

MARKUP = "<img src=x onerror=window.hacked=1></script>"
NAME, COLUMN, LABEL = f"churn {MARKUP}", f"plan {MARKUP}", f"=Yes {MARKUP}"
LIMIT = 20_000


def table(rows, seed):
    return customers(rows, seed).drop(columns="spend").replace({"Yes": LABEL}).rename(columns={"plan": COLUMN})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("churn")
    table(600, 0).to_csv(folder / "train.csv", index=False)
    table(120, 1).to_csv(folder / "next.csv", index=False)
    (folder / "s.toml").write_text(
        'data = "train.csv"\ntarget = "churn"\nfolds = 3\n[space]\nepochs = 12\nwidth = {low = 4, high = 64}'
    )
    options = ("--name", NAME, "--positive", LABEL, "--max-parameters", LIMIT, "--trials", 10)
    run(folder, "optimize", "--study", "s.toml", *options)
    return folder


@pytest.fixture
def study(folder):
    return automl.open_study(NAME, f"sqlite:///{folder}/storage/automl.db")


def test_predictions_keep_the_order_the_ids_and_the_labels(folder, study):
    run(folder, "predict", "--study", NAME, "next.csv", "--keep", "ID", "--output", "out.csv")
    found, rows = pd.read_csv(folder / "out.csv"), table(120, 1)
    assert list(found.columns) == ["id", "prediction", f"probability_{LABEL}", "probability_No"]
    assert found.id.equals(rows.id)
    assert set(found.prediction) == {"No", f"'{LABEL}"}
    np.testing.assert_allclose(found.iloc[:, 2:], study.predict_proba(rows), atol=1e-6)
    np.testing.assert_allclose(study.predict_proba(rows[7:8]), study.predict_proba(rows)[7:8], atol=1e-6)
    scores = json.loads(run(folder, "evaluate", "--study", NAME, "next.csv", "--json").stdout)
    assert scores["metrics"]["accuracy"] == (study.predict(rows) == rows.churn).mean() > 0.8
    assert "overwrite" in run(folder, "predict", "--study", NAME, "next.csv", "--output", "next.csv", status=2).stderr


def test_the_size_limit_holds_and_baselines_are_shown(study):
    assert sum(model.count_params() for model in study.models) <= LIMIT
    assert study.trials().parameters.max() <= LIMIT
    assert [baseline["name"] for baseline in study.summary()["baselines"]] == ["linear model", "boosted trees"]
    front = study.summary()["pareto_front"]
    assert [point["parameters"] for point in front] == sorted(point["parameters"] for point in front)
    assert [point["value"] for point in front] == sorted((point["value"] for point in front), reverse=True)


def test_an_export_predicts_the_same_without_a_database_or_optuna(folder, study, tmp_path):
    run(folder, "export", "--study", NAME, "--output", tmp_path / "model", "--format", "savedmodel")
    assert (tmp_path / "model/savedmodel/1/saved_model.pb").exists()
    assert not any(b"C-00" in path.read_bytes() for path in (tmp_path / "model").glob("*.*") if path.suffix != ".keras")
    script = "import sys; sys.modules['optuna'] = sys.modules['sqlalchemy'] = None; import automl.__main__"
    words = [sys.executable, "-c", script, "predict", "--model", "model", folder / "next.csv", "--rank"]
    found = pd.read_csv(io.BytesIO(subprocess.run(words, cwd=tmp_path, check=True, capture_output=True).stdout))
    np.testing.assert_allclose(found.iloc[:, 1], -np.sort(-study.predict_proba(folder / "next.csv")[:, 0]), atol=1e-6)

    (tmp_path / "model/mine.txt").write_text("precious")
    for destination, cause in ((tmp_path / "model", "mine.txt"), (folder, "not an export")):
        with pytest.raises(automl.InputError, match=cause):
            study.export(destination)

    keras.Sequential([keras.Input((2,)), keras.layers.Lambda(lambda x: x)]).save(tmp_path / "model/model-0.keras")
    with pytest.raises(automl.InputError, match="without running code"):
        automl.load(tmp_path / "model")
    (tmp_path / "model/model.json").write_text('{"automl_export": 9}')
    with pytest.raises(automl.InputError, match="export has format version 9"):
        automl.load(tmp_path / "model")


def test_a_trial_that_was_not_kept_is_trained_again_to_the_same_model(folder, tmp_path):
    run(folder, "copy", "--study", NAME, "--to", storage := f"sqlite:///{tmp_path}/copy.db")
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
def test_a_refit_trains_on_all_rows_and_says_whose_score_it_shows(newer, study, tmp_path):
    rows = table(500, 2).replace({"pro": "gold"})
    refitted = automl.load(study.export(tmp_path / "model", refit=True, data=rows if newer else None))
    assert "before refitting" in (tmp_path / "model/README.md").read_text()
    assert ("gold" in refitted.encoding.columns[0].levels) == newer
    fresh = table(200, 3).replace({"pro": "gold"} if newer else {})
    assert refitted.evaluate(fresh).metrics["accuracy"] > 0.8
    assert not np.allclose(
        refitted.predict_proba(fresh), dataclasses.replace(study.predictor, on_note=len).predict_proba(fresh)
    )


def test_the_report_is_one_offline_page_where_text_stays_text(folder, page):
    run(folder, "report", "--study", NAME, "--output", "report.html")
    page.goto((folder / "report.html").as_uri())
    page.wait_for_selector("#size .point")
    assert page.inner_text("h1") == NAME
    assert page.locator(".plot").count() == page.locator(".plot .cartesianlayer").count() >= 7
    assert re.search(r"months\s+higher values lower the chance of '=Yes", page.inner_text("body"))
    assert (page.evaluate("window.hacked"), page.errors, page.outside) == (None, [], [])


def test_the_report_works_from_the_database_alone(folder, study, tmp_path):
    shutil.move(folder / "train.csv", tmp_path)
    try:
        (note,) = study.report(tmp_path / "report.html")
    finally:
        shutil.move(tmp_path / "train.csv", folder)
    assert "--data" in note
    assert "Confusion matrix" in (tmp_path / "report.html").read_text()


def test_the_dashboard_shows_the_study_and_refuses_writes_and_other_hosts(folder, page):
    with started(folder, "dashboard", "--port", port := free_port()) as process:
        wait_for(lambda: "Showing" in process.output())
        url = f"http://127.0.0.1:{port}"
        assert requests.get(f"{url}/api/studies", headers={"Host": "localhost:9999"}).ok
        assert requests.get(f"{url}/api/studies", headers={"Host": "localhost.example"}).status_code == 403
        assert requests.delete(f"{url}/api/studies/1").status_code == 405
        details = requests.get(f"{url}/api/studies/1").json()
        trial = next(trial for trial in details["trials"] if trial["artifacts"])
        model = requests.get(f"{url}/artifacts/1/{trial['trial_id']}/{trial['artifacts'][0]['artifact_id']}")
        assert zipfile.is_zipfile(io.BytesIO(model.content))
        assert "Access-Control-Allow-Origin" not in model.headers

        page.goto(f"{url}/dashboard/studies/1")
        for words in ("Intermediate values", "Confusion matrix, on test rows"):
            page.get_by_text(words).first.wait_for()
        page.goto(f"{url}/dashboard/studies/1/trials?numbers={trial['number']}")
        for words in ("width_0", "architecture", "seconds", f"trial-{trial['number']}.keras"):
            page.get_by_text(words).first.wait_for()
        page.goto(f"{url}/dashboard/studies/1/note")
        page.get_by_text("95% interval").first.wait_for()
        assert MARKUP in page.inner_text("body")
        assert page.evaluate("window.hacked") is None


def test_the_stock_dashboard_reads_the_database(folder):
    stock = [sys.executable, "-c", "from optuna_dashboard._cli import main; main()"]
    with started(folder, "sqlite:///storage/automl.db", "--port", port := free_port(), command=stock) as process:
        wait_for(lambda: "Listening" in process.output())
        session = requests.Session()
        session.mount(
            "http://", requests.adapters.HTTPAdapter(max_retries=requests.adapters.Retry(8, backoff_factor=0.1))
        )
        assert len(session.get(f"http://127.0.0.1:{port}/api/studies/1").json()["trials"]) == 10


def test_the_estimators_work_in_scikit_learn():
    rows, options = customers(300), {"trials": 2, "timeout": None, "options": {"folds": 2}}
    pipeline = make_pipeline(StandardScaler(), automl.AutoMLRegressor(**options))
    assert cross_val_score(pipeline, rows[["months", "fee"]], rows.spend, cv=2, error_score="raise").min() > 0.8
    classifier = automl.AutoMLClassifier(**options).fit(rows[["plan", "months"]], rows.churn == "Yes")
    assert classifier.predict(rows).dtype == bool
    assert classifier.score(rows, rows.churn == "Yes") > 0.8
    assert classifier.predict_proba(rows).shape == (300, 2)


def test_a_target_that_is_never_negative_gets_no_negative_prediction(tmp_path):
    rows = customers(300)
    found = automl.optimize(
        "spend", rows, target="spend", time="joined", trials=1, storage=f"sqlite:///{tmp_path}/s.db"
    )
    assert found.predict(rows).min() == 0
    found.report(tmp_path / "report.html")
    assert "Residuals" in (tmp_path / "report.html").read_text()
