"""The examples of the README and the docs, in order, on small budgets."""

import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from tests.support import ROOT, customers, run


def blocks_marked(mark):
    """With small budgets."""
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for page in pages:
        for language, code in re.findall(rf"```(\w+) {mark}\n(.*?)```", page.read_text(), re.DOTALL):
            yield (
                language,
                re.sub(r"--timeout \d+", "--trials 2", re.sub(r"(timeout|trials) ?= ?\d+", "trials=2", code)),
            )


def test_the_examples_run(tmp_path):
    for name, seed in (("customers.csv", 0), ("next_month.csv", 1)):
        rows = customers(150, seed).rename(columns={"id": "customerID", "churn": "Churn"})
        rows.to_csv(tmp_path / name, index=False)
    blocks = list(blocks_marked("tested"))
    assert len(blocks) >= 10
    script = "import tensorflow as tf; tf.ones(2) + 1\n"  # no __main__ guard, and TensorFlow has already run
    for language, code in blocks:
        if language == "sh":
            for line in code.splitlines():
                run(tmp_path, *shlex.split(line)[1:])
        elif language == "toml":
            (tmp_path / code.split()[1]).write_text(code)
        else:
            script += code
    (tmp_path / "examples.py").write_text(script)
    ended = subprocess.run([sys.executable, "examples.py"], cwd=tmp_path, capture_output=True, text=True, timeout=400)
    assert ended.returncode == 0, ended.stderr
    ranked = pd.read_csv(tmp_path / "ranked.csv")
    assert ranked.probability_Yes.is_monotonic_decreasing
    assert set(ranked.customerID) == set(rows.customerID)


def test_the_telco_file_becomes_a_call_list_as_its_page_says(real_data, tmp_path):
    shutil.copy(real_data / "tables/Telco-Customer-Churn.csv", tmp_path)
    said, names = [], {}
    for language, code in blocks_marked("tested on telco"):
        if language == "sh":
            said += [run(tmp_path, *shlex.split(line)[1:]).stdout for line in code.splitlines()]
        else:
            exec(code, names)
    calls = pd.read_csv("calls.csv").merge(pd.read_csv("next_month.csv"), on="customerID")
    is_called = calls.prediction == "Yes"
    assert is_called.equals(calls.probability_Yes >= 1 / 6)
    assert (is_called.mean(), is_called[calls.Churn == "Yes"].mean()) == pytest.approx((0.5, 0.9), abs=0.07)
    assert calls.reason_1[:50].str.match("(tenure|Contract|TotalCharges|InternetService) = ").mean() > 0.8
    quiet, moved = (text for text in said if "largest change" in text)
    assert ("nothing has moved" in quiet, "rows: 'Contract'." in moved) == (True, True)


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page.name, anchor)
