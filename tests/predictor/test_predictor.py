"""Predictions and exports."""

import io
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import automl
from automl.networks.runtime import keras
from tests.churn import LABEL, NAME, table
from tests.support import AUTOML, LIGHT, ROOT, customers, run


def test_predictions_keep_the_order_the_ids_and_the_labels(churn_folder, churn_study):
    run(churn_folder, "predict", "--study", NAME, "next.csv", "--keep", "ID", "--output", "out.csv", command=AUTOML)
    found, rows = pd.read_csv(churn_folder / "out.csv"), table(120, 1)
    assert list(found.columns) == ["id", "prediction", f"probability_{LABEL}", "probability_No"]
    assert found.id.equals(rows.id)
    assert set(found.prediction) == {"No", f"'{LABEL}"}
    np.testing.assert_allclose(found.iloc[:, 2:], churn_study.predict_proba(rows), atol=1e-6)
    np.testing.assert_allclose(churn_study.predict_proba(rows[7:8]), churn_study.predict_proba(rows)[7:8], atol=1e-6)
    scores = json.loads(run(churn_folder, "evaluate", "--study", NAME, "next.csv", "--json").stdout)
    assert scores["metrics"]["accuracy"] == (churn_study.predict(rows) == rows.churn).mean() > 0.8
    assert (
        "overwrite"
        in run(churn_folder, "predict", "--study", NAME, "next.csv", "--output", "next.csv", status=2).stderr
    )


def test_an_export_predicts_the_same_in_the_light_environment(churn_folder, churn_study, tmp_path):
    run(churn_folder, "export", "--study", NAME, "--output", tmp_path / "model", "--format", "savedmodel")
    assert (tmp_path / "model/savedmodel/1/saved_model.pb").exists()
    assert not any(b"C-00" in path.read_bytes() for path in (tmp_path / "model").glob("*.*") if path.suffix != ".keras")
    words = [*LIGHT, "predict", "--model", "model", churn_folder / "next.csv", "--rank"]
    found = pd.read_csv(io.BytesIO(subprocess.run(words, cwd=tmp_path, check=True, capture_output=True).stdout))
    np.testing.assert_allclose(
        found.iloc[:, 1], -np.sort(-churn_study.predict_proba(churn_folder / "next.csv")[:, 0]), atol=1e-6
    )

    (tmp_path / "model/mine.txt").write_text("precious")
    for destination, cause in ((tmp_path / "model", "mine.txt"), (churn_folder, "not an export")):
        with pytest.raises(automl.InputError, match=cause):
            churn_study.export(destination)

    keras.Sequential([keras.Input((2,)), keras.layers.Lambda(lambda x: x)]).save(tmp_path / "model/model-0.keras")
    with pytest.raises(automl.InputError, match="without running code"):
        print(automl.load(tmp_path / "model").models)
    (tmp_path / "model/model.onnx").write_bytes(b"cut short")
    with pytest.raises(automl.InputError, match=r"model\.onnx cannot be loaded"):
        automl.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"automl_export": 9}', "export has format version 9"),
        (b"9" * 5000, r"no valid model\.json"),
        (b'{\n"threshold": 0,3}', "not valid JSON: .* line 2"),
        ("{}".encode("utf-16"), "Save it as UTF-8"),
    ],
    ids=["newer", "digits", "comma", "utf-16"],
)
def test_a_manifest_that_cannot_be_read_is_refused_with_its_cause(content, cause, tmp_path):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(automl.InputError, match=cause):
        automl.load(tmp_path)


@pytest.mark.parametrize("version", [1, 2])
def test_a_manifest_that_no_longer_fits_its_network_is_refused_and_its_threshold_may_change(version, churn_study):
    folder = churn_study.export("model") if version == 2 else shutil.copytree(ROOT / "tests/fixtures/1/export", "model")
    manifest = Path(folder, "model.json")
    values = json.loads(manifest.read_text()) | {"threshold": 0.25}
    manifest.write_text(json.dumps(values).replace(".0,", ","), "utf-8-sig")
    assert automl.load(folder).threshold == 0.25
    encoding, target = values["encoding"], values["target"]
    first, second, *others = encoding["columns"]
    damaged = [
        values | {"encoding": encoding | {"columns": [first, second | {"name": first["name"]}, *others]}},
        *(values | {"threshold": wrong} for wrong in (20, -1, float("nan"), True)),
        values | {"encoding": encoding | {"columns": encoding["columns"][1:]}},
        values | {"target": target | {"classes": target["classes"][:1]}},
        values | {"target": target | {"classes": []}},
        values | {"checksum": None, "guidance": {"profile": {"columns": {}}}},
    ]
    for changed in damaged:
        manifest.write_text(json.dumps(changed))
        with pytest.raises(automl.InputError, match="changed or damaged"):
            automl.load(folder)


def test_dicts_are_predicted_as_their_table_is(churn_study):
    rows = table(20, 1)
    dicts = rows.to_dict("records")
    np.testing.assert_allclose(churn_study.predict_proba(dicts), churn_study.predict_proba(rows), atol=1e-6)
    assert list(churn_study.predict(dicts[3])) == [churn_study.predict(rows)[3]]
    frames = [churn_study.predictor.predict_frame(given, keep=["id"]) for given in (dicts, rows)]
    pd.testing.assert_frame_equal(*frames, atol=1e-6)
    assert churn_study.predictor.evaluate(dicts).rows == 20
    assert churn_study.predict_proba([]).shape == (0, 2)


def test_a_target_that_is_never_negative_gets_no_negative_prediction(tmp_path):
    rows = customers(300)
    found = automl.optimize(
        "spend", rows, target="spend", time="joined", trials=1, storage=f"sqlite:///{tmp_path}/s.db"
    )
    assert found.predict(rows).min() == 0
    found.report(tmp_path / "report.html")
    assert "Residuals" in (tmp_path / "report.html").read_text()


def test_standard_input_is_predicted_and_a_blank_row_keeps_its_place(churn_folder, churn_study):
    header, *lines = (churn_folder / "next.csv").read_text().splitlines()
    text = "\n".join([header, lines[0], ",,,,,", *lines[1:3]])
    found = pd.read_csv(io.StringIO(run(churn_folder, "predict", "--study", NAME, "-", typed=text).stdout))
    assert list(found.prediction.isna()) == [False, True, False, False]
    np.testing.assert_allclose(found.dropna().iloc[:, 1:], churn_study.predict_proba(table(120, 1)[:3]), atol=1e-6)
    Path("new.csv").write_text(text)
    assert [label is None for label in churn_study.predict("new.csv")] == [False, True, False, False]


def test_a_full_disk_during_an_export_gets_a_message_and_spoils_nothing(churn_folder, churn_study, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16k", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("cannot mount a small disk")
    try:
        with pytest.raises(automl.AutoMLError, match="No space left"):
            churn_study.export(disk / "model")
        assert not list(disk.iterdir())
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
