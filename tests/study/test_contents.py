"""Whole studies of text and images."""

import base64
import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import automl
from tests.contents import SECRET, listings, photographs, tiny_bert, tiny_dinov2
from tests.serving.client import answering
from tests.support import LIGHT, free_port, run


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A finished study, whose encoders came from folders that are gone."""
    folder = tmp_path_factory.mktemp("shop")
    encoders = (
        "--text-encoder",
        tiny_bert(folder / "gone/text"),
        "--image-encoder",
        tiny_dinov2(folder / "gone/image"),
    )
    table = pd.read_csv(path := listings(folder))
    table.assign(sold=table.sold.mask(table.index % 15 == 0, "no")).to_csv(path, index=False)  # some mistakes
    words = ("--data", path, "--target", "sold", "--trials", 4, "--store-data", *encoders)
    run(folder, "optimize", "--study", "shop", *words, env={"AUTOML_CACHE": str(folder / "gone/cache")})
    shutil.rmtree(folder / "gone")
    return folder


def test_another_machine_predicts_from_all_columns_and_so_does_an_export_offline(shop, tmp_path):
    new, storage = listings(tmp_path / "new", 100, seed=1), f"sqlite:///{shop}/storage/automl.db"
    study = automl.open_study("shop", storage)
    assert study.predictor.evaluate(new).metrics["accuracy"] > 0.85, "any two of the three columns give 75%"

    study.export(tmp_path / "model", format="savedmodel")
    nothing = {"AUTOML_CACHE": "/dev/null/cache", "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    written = run(tmp_path, "predict", "--model", "model", new, env=nothing, command=LIGHT).stdout
    predicted = pd.read_csv(io.StringIO(written))
    np.testing.assert_allclose(predicted.probability_yes, study.predict_proba(new)[:, 1], atol=1e-5)
    rows = pd.read_csv(new)
    rows["photo"] = [base64.b64encode((new.parent / path).read_bytes()).decode() for path in rows.photo]
    with answering(tmp_path, "--model", "model", env=nothing) as server:
        served = pd.DataFrame(server.predict(rows.to_dict("records"))["predictions"])
        assert server.ask("/predict", json={"rows": [dict(rows.iloc[0], review="a" * 2**20)]}).status_code == 413
    np.testing.assert_allclose(served.probability_yes, predicted.probability_yes, atol=1e-6)
    model = automl.load("model")
    explained = model.predict_frame(new, explain=3)
    effects = explained.filter(like="effect_").sum(axis=1)
    np.testing.assert_allclose(effects, explained.probability_yes - model.usual[1], atol=1e-5)
    assert {reason.split(" = ")[0] for reason in explained.reason_1} == {"review", "photo", "price"}
    assert "Its licence is mit." in Path("model/README.md").read_text()
    for path in (shop / "storage/automl.db", *Path("model").rglob("*.*")):
        assert not any(word.encode() in path.read_bytes().lower() for word in SECRET.lower().split())


def test_the_report_shows_the_words_that_count_and_the_mistakes_by_row_and_picture(shop, page, tmp_path):
    automl.open_study("shop", f"sqlite:///{shop}/storage/automl.db").report(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    words = dict(row.split("\t") for row in page.locator(".words tr").all_inner_texts())
    assert (words["yes"].split(",")[0], words["no"].split(",")[0]) == ("lovely", "awful")
    table, captions = pd.read_csv(shop / "listings-0.csv"), page.locator("figure").all_inner_texts()
    assert captions
    assert page.locator("figure img").evaluate_all("all => all.map(each => each.naturalWidth)") == [40] * len(captions)
    for caption in captions:
        assert table.sold[int(caption.split()[1]) - 1] == caption.split()[3]
    assert not any(text in page.inner_text("body") for text in table.review)
    assert (page.errors, page.outside) == ([], [])


def test_a_folder_of_photographs_trains_on_features_and_predicts(tiny_encoders, tmp_path):
    photos = photographs(tmp_path / "photos")
    study = automl.optimize("photos", photos, trials=1, folds=2, **tiny_encoders)
    assert study.summary()["best_trial"]["params"]["depth"] == 0
    assert list(study.predict(photos)) == ["blue"] * 15 + ["red"] * 15
    with pytest.warns(UserWarning, match="own training data"):
        study.predictor.evaluate(photos)
