import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import automl
from tests import churn, contents
from tests.support import Postgres, run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTOML_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("AUTOML_STORAGE", raising=False)
        yield


@pytest.fixture(scope="session")
def real_data():
    if "AUTOML_TEST_DATA" not in os.environ:
        pytest.skip("AUTOML_TEST_DATA does not name the folder of public data sets")
    return Path(os.environ["AUTOML_TEST_DATA"]).absolute()


@pytest.fixture(scope="session")
def tiny_encoders(tmp_path_factory):
    """As options."""
    folder = tmp_path_factory.mktemp("encoders")
    return {
        "text_encoder": contents.tiny_bert(folder / "text"),
        "image_encoder": contents.tiny_dinov2(folder / "image"),
    }


@pytest.fixture(scope="session")
def postgres():
    if not shutil.which("pg_ctl") and not list(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")):
        pytest.skip("Postgres is not installed")
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(params=["sqlite", "postgres"])
def storage(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/studies.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def page():
    """A Chromium page that records script errors, and refuses every request that would leave this machine."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.errors, page.outside = [], []
        page.on("pageerror", lambda error: page.errors.append(error))
        page.route(
            lambda url: not url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:")),
            lambda route: (page.outside.append(route.request.url), route.abort()),
        )
        yield page
        browser.close()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def churn_folder(tmp_path_factory):
    """A finished study, whose names hold markup and a formula."""
    folder = tmp_path_factory.mktemp("churn")
    churn.table(600, 0).to_csv(folder / "train.csv", index=False)
    churn.table(120, 1).to_csv(folder / "next.csv", index=False)
    (folder / "s.toml").write_text(
        'data = "train.csv"\ntarget = "churn"\nfolds = 3\n[space]\nepochs = 12\nwidth = {low = 4, high = 64}'
    )
    options = ("--name", churn.NAME, "--positive", churn.LABEL, "--max-parameters", churn.LIMIT, "--trials", 10)
    run(folder, "optimize", "--study", "s.toml", *options)
    return folder


@pytest.fixture
def churn_study(churn_folder):
    return automl.open_study(churn.NAME, f"sqlite:///{churn_folder}/storage/automl.db")
