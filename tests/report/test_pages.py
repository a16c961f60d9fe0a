"""The report and the dashboard."""

import io
import re
import shutil
import sys
import zipfile

import numpy as np
import pytest
import requests

import automl
from tests.churn import MARKUP, NAME
from tests.support import customers, free_port, run, started, wait_for


def test_the_report_is_one_offline_page_where_text_stays_text(churn_folder, page):
    run(churn_folder, "report", "--study", NAME, "--output", "report.html")
    page.goto((churn_folder / "report.html").as_uri())
    page.wait_for_selector("#size .point")
    assert page.inner_text("h1") == NAME
    assert page.locator(".plot").count() == page.locator(".plot .cartesianlayer").count() >= 7
    assert re.search(r"months\s+higher values lower the chance of '=Yes", page.inner_text("body"))
    assert (page.evaluate("window.hacked"), page.errors, page.outside) == (None, [], [])


# The page is no wider than the window, no text leaves its cell or its figure, and no two labels of a figure meet.
MISFITS = """() => {
    const found = document.documentElement.scrollWidth > innerWidth ? ["the page"] : [];
    for (const cell of document.querySelectorAll("td, th"))
        if (cell.scrollWidth > cell.clientWidth + 1) found.push(cell.innerText);
    for (const plot of document.querySelectorAll(".plot")) {
        const frame = plot.getBoundingClientRect();
        const labels = [...plot.querySelectorAll("text")].map(text => [text.textContent, text.getBoundingClientRect()]);
        labels.filter(([text, box]) => text && box.width).forEach(([text, a], index, all) => {
            const meets = ([, b]) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
                && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
            if (a.left < frame.left - 1 || a.right > frame.right + 1 || all.slice(0, index).some(meets))
                found.push(`${plot.id}: ${text}`);
        });
    }
    return found;
}"""


@pytest.fixture(scope="module")
def reports(churn_folder, tmp_path_factory):
    """Of two classes, of twelve with long names, and of a number."""
    folder, rows = tmp_path_factory.mktemp("reports"), customers(600)
    run(churn_folder, "report", "--study", NAME, "--output", folder / "two.html")
    rows["kind"] = [f"customer_who_has_stayed_for_about_{months // 5}_seasons_and_counting" for months in rows.months]
    rows["months"] += np.random.default_rng(0).normal(0, 4, 600)
    for target, options in (("kind", {"drop": ["spend"]}), ("spend", {"time": "joined", "drop": ["kind"]})):
        study = automl.optimize(target, rows, target=target, trials=1, storage=f"sqlite:///{folder}/s.db", **options)
        study.report(folder / f"{target}.html")
    return folder


@pytest.mark.parametrize("width", [390, 1400])
@pytest.mark.parametrize(
    ("name", "opening", "parts"),
    [
        ("two", "Of 100 new rows that it flags", "#reliability, #found, .lift, #effect-1"),
        ("kind", "It gets 'kind' right for", "#reliability, .matrix, .key, #effect-1"),
        ("spend", "On new rows, its prediction of 'spend' is off by", "#residuals, #effect-1"),
    ],
)
def test_a_report_opens_in_plain_words_and_fits_the_window(reports, page, width, name, opening, parts):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((reports / f"{name}.html").as_uri())
    page.wait_for_selector("#size .point")
    assert page.locator("p").first.inner_text().startswith(opening)
    assert page.locator(parts).count() == len(parts.split(","))
    assert (page.evaluate(MISFITS), page.errors) == ([], [])


def test_the_report_works_from_the_database_alone(churn_folder, churn_study, tmp_path):
    shutil.move(churn_folder / "train.csv", tmp_path)
    try:
        (note,) = churn_study.report(tmp_path / "report.html")
    finally:
        shutil.move(tmp_path / "train.csv", churn_folder)
    assert "--data" in note
    assert "Confusion matrix" in (tmp_path / "report.html").read_text()


def test_the_dashboard_shows_the_study_and_refuses_writes_and_other_hosts(churn_folder, reports, page):
    with started(churn_folder, "dashboard", "--port", port := free_port()) as process:
        wait_for(lambda: "Showing" in process.output())
        url = f"http://127.0.0.1:{port}"
        assert requests.get(f"{url}/api/studies", headers={"Host": "localhost:9999"}).ok
        assert requests.get(f"{url}/api/studies", headers={"Host": "localhost.example"}).status_code == 403
        assert requests.delete(f"{url}/api/studies/1").status_code == 405
        details = requests.get(f"{url}/api/studies/1").json()
        trial = next(trial for trial in details["trials"] if trial["artifacts"])
        model = requests.get(f"{url}/artifacts/1/{trial['trial_id']}/{trial['artifacts'][0]['artifact_id']}")
        assert f"--trial {trial['number']} " in zipfile.ZipFile(io.BytesIO(model.content)).read("README.txt").decode()
        assert "final test score" in [attribute["key"] for attribute in details["user_attrs"]]
        assert "Access-Control-Allow-Origin" not in model.headers

        page.goto((reports / "two.html").as_uri())
        (importances,) = requests.get(f"{url}/api/studies/1/param_importances").json()["param_importances"]
        in_report = dict(row.split() for row in page.locator("#importances tr").all_inner_texts())
        in_dashboard = {each["name"]: f"{each['importance']:.1%}" for each in importances}
        assert in_report.items() <= in_dashboard.items()
        assert list(in_report.values()) == list(in_dashboard.values())[:12]

        for width in (390, 1400):
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(f"{url}/dashboard/studies/1")
            strip = page.locator("#automl", has_text=re.compile("test log_loss 0.*read-only")).bounding_box()
            assert (strip["width"], round(strip["y"] + strip["height"])) == (width, 800)
        page.goto(f"{url}/dashboard")
        page.get_by_label("delete study").first.click()
        page.get_by_role("button", name="Yes").click()
        page.get_by_text("Nothing was changed. This dashboard is read-only").wait_for()

        page.goto(f"{url}/dashboard/studies/1")
        for words in ("Intermediate values", "Confusion matrix, on test rows"):
            page.get_by_text(words).first.wait_for()
        page.goto(f"{url}/dashboard/studies/1/trials?numbers={trial['number']}")
        for words in ("width_0", "architecture", "seconds", "automl export --study", f"trial-{trial['number']}.keras"):
            page.get_by_text(words).first.wait_for()
        page.goto(f"{url}/dashboard/studies/1/note")
        for words in ("95% interval", MARKUP):
            page.get_by_text(words).first.wait_for()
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
