"""The column to predict."""

import numpy as np
import pandas as pd

from tests.support import prepared


def test_a_sum_below_a_numeric_target_is_left_out():
    rows = pd.DataFrame({"x": [*np.arange(40) % 7, np.nan], "y": [*np.arange(40) / 4, 195]})
    found = prepared(rows, target="y").definition
    assert (found.rows + found.test_rows, "totals" in found.notes[0]) == (40, True)


def test_labels_stay_as_written(tmp_path):
    labels = ["NA", "None", "007", "-1", "TRUE", "A", "a"]
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{i % 5}, {labels[i % 7]}\n" for i in range(140)))
    assert sorted(prepared(tmp_path / "t.csv", target="y").definition.target.classes) == sorted(labels)


def test_na_in_a_numeric_target_is_missing(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{i % 7},{'NA' if i < 5 else i / 3}\n" for i in range(105)))
    found = prepared(tmp_path / "t.csv", target="y").definition
    assert (found.target.task, found.rows + found.test_rows) == ("regression", 100)
    assert "left out 5 rows" in found.notes[0]
