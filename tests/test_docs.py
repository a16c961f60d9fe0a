"""The examples of the README and the docs, in order, on small budgets."""

import re
import shlex
import subprocess
import sys

import pandas as pd

from tests.support import ROOT, customers, run


def test_the_examples_run(tmp_path):
    for name, seed in (("customers.csv", 0), ("next_month.csv", 1)):
        rows = customers(150, seed).rename(columns={"id": "customerID", "churn": "Churn"})
        rows.to_csv(tmp_path / name, index=False)
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    blocks = [
        block for page in pages for block in re.findall(r"```(\w+) tested\n(.*?)```", page.read_text(), re.DOTALL)
    ]
    assert len(blocks) >= 10
    script = "import tensorflow as tf; tf.ones(2) + 1\n"  # no __main__ guard, and TensorFlow has already run
    for language, code in blocks:
        code = re.sub(r"--timeout \d+", "--trials 2", re.sub(r"(timeout|trials) ?= ?\d+", "trials=2", code))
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


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page.name, anchor)
