"""Acting on a model from the command line."""

import io
import json

import numpy as np
import pandas as pd

from tests.churn import COLUMN, LABEL, NAME, table
from tests.support import LIGHT, run


def test_an_export_keeps_its_rule_and_gives_what_its_study_gives(churn_folder, tmp_path):
    model, options = tmp_path / "model", ("next.csv", "--interval", 0.9, "--explain", 2)
    run(churn_folder, "export", "--study", NAME, "--output", model, "--decide", "recall=0.99")
    assert "recall=0.99" in (model / "README.md").read_text()
    of_study = run(churn_folder, "predict", "--study", NAME, *options, "--decide", "recall=0.99")
    of_export = run(churn_folder, "predict", "--model", model, *options, command=LIGHT)
    found, expected = (pd.read_csv(io.StringIO(each.stdout)) for each in (of_export, of_study))
    pd.testing.assert_frame_equal(found, expected, atol=1e-5)
    assert list(found.columns[3:]) == ["plausible", "reason_1", "effect_1", "reason_2", "effect_2"]
    assert found.reason_1.str.startswith("months = ").mean() > 0.5
    assert "from a probability of" in of_study.stderr

    scores = json.loads(
        run(churn_folder, "evaluate", "--model", model, "next.csv", "--by", COLUMN, "--json", command=LIGHT).stdout
    )
    assert (scores["metrics"]["recall"] > 0.9, set(scores["by"])) == (True, {"basic", "pro", "café"})
    assert "café" in run(churn_folder, "evaluate", "--model", model, "next.csv", "--by", COLUMN, command=LIGHT).stdout
    same = run(churn_folder, "compare", NAME, model, "-", typed=(churn_folder / "next.csv").read_text())
    assert "Neither is clearly better" in same.stdout
    found = json.loads(run(churn_folder, "compare", model, model, "next.csv", "--json", command=LIGHT).stdout)
    assert (found["difference"], found["better"]) == (0, None)

    rows = table(400, 2)
    rows.assign(months=np.minimum(rows.months, 20), churn=LABEL).to_csv(tmp_path / "later.csv", index=False)
    assert "nothing has moved" in run(churn_folder, "drift", "--model", model, "next.csv", command=LIGHT).stdout
    assert (
        "'months'. The predictions have moved"
        in run(tmp_path, "drift", "--model", model, "later.csv", command=LIGHT).stdout
    )
    assert (
        json.loads(run(tmp_path, "drift", "--model", model, "later.csv", "--json").stdout)["columns"][0]["column"]
        == "months"
    )
