"""The report and the dashboard."""

import io
import re
import shutil
import sys
import zipfile

import requests

from tests.churn import MARKUP, NAME
from tests.support import free_port, run, started, wait_for


def test_the_report_is_one_offline_page_where_text_stays_text(churn_folder, page):
    run(churn_folder, "report", "--study", NAME, "--output", "report.html")
    page.goto((churn_folder / "report.html").as_uri())
    page.wait_for_selector("#size .point")
    assert page.inner_text("h1") == NAME
    assert page.locator(".plot").count() == page.locator(".plot .cartesianlayer").count() >= 7
    assert re.search(r"months\s+higher values lower the chance of '=Yes", page.inner_text("body"))
    assert (page.evaluate("window.hacked"), page.errors, page.outside) == (None, [], [])


def test_the_report_works_from_the_database_alone(churn_folder, churn_study, tmp_path):
    shutil.move(churn_folder / "train.csv", tmp_path)
    try:
        (note,) = churn_study.report(tmp_path / "report.html")
    finally:
        shutil.move(tmp_path / "train.csv", churn_folder)
    assert "--data" in note
    assert "Confusion matrix" in (tmp_path / "report.html").read_text()


def test_the_dashboard_shows_the_study_and_refuses_writes_and_other_hosts(churn_folder, page):
    with started(churn_folder, "dashboard", "--port", port := free_port()) as process:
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


def test_the_stock_dashboard_reads_the_database(churn_folder):
    stock = [sys.executable, "-c", "from optuna_dashboard._cli import main; main()"]
    with started(churn_folder, "sqlite:///storage/automl.db", "--port", port := free_port(), command=stock) as process:
        wait_for(lambda: "Listening" in process.output())
        session = requests.Session()
        session.mount(
            "http://", requests.adapters.HTTPAdapter(max_retries=requests.adapters.Retry(8, backoff_factor=0.1))
        )
        assert len(session.get(f"http://127.0.0.1:{port}/api/studies/1").json()["trials"]) == 10
