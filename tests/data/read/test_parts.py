"""New rows are read in parts, with the answers of the whole file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from automl.data.read.formats import delimited, parquet
from automl.errors import InputError
from tests.support import customers, prepared, read_inputs

FRAME = customers(1000).drop(columns=["spend", "id"])
ENCODING = prepared(FRAME, target="churn").definition.encoding


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    for module in (delimited, parquet):
        monkeypatch.setattr(module, "PART_CELLS", 1)


def from_text(text, encoding=ENCODING):
    Path("new.csv").write_text(text)
    return read_inputs(Path("new.csv"), encoding)


def test_a_late_row_settles_the_spelling_of_the_first_part():
    rows = FRAME.assign(joined=pd.Timestamp("2021-03-02"), fee=1.125)
    rows.loc[999, ["joined", "fee"]] = pd.Timestamp("2021-03-25"), 2.5
    found = from_text(rows.to_csv(index=False, sep=";", decimal=",", date_format="%d/%m/%Y"))
    assert len(found.parts) == 10
    np.testing.assert_array_equal(found.encoded, read_inputs(rows, ENCODING).encoded)


def test_notes_and_refusals_count_the_whole_file():
    rows = FRAME.assign(plan=FRAME.plan.mask(FRAME.index < 150, "gold"))
    rows.to_parquet("new.parquet")
    for found in (from_text(rows.to_csv(index=False)), read_inputs(Path("new.parquet"), ENCODING)):
        assert [note.partition(": ")[2] for note in found.notes] == ["150 values are unknown to the model ('gold')."]
    with pytest.raises(InputError, match="most of them"):
        from_text(FRAME.assign(plan=FRAME.plan.mask(FRAME.index > 300, "gold")).to_csv(index=False))


def test_a_blank_row_keeps_its_place_and_an_empty_line_or_the_end_has_none():
    header, *lines = FRAME[:102].to_csv(index=False).splitlines()
    found = from_text("\n".join([header, *lines[:99], ",,,,", "", ",,,,", "  ", *lines[99:], ",,,,", ",,,,"]))
    readable = np.concatenate([part.encoded.readable for part in found.parts])
    assert (len(readable), list(np.flatnonzero(~readable)), found.notes) == (104, [99, 100], [])
    np.testing.assert_array_equal(found.encoded, read_inputs(FRAME[:102], ENCODING).encoded)


@pytest.mark.parametrize(
    ("training", "text", "values"),
    [
        ("1.850,59", "sales;shop\n3.750;a\n1.234;a\n", [3750, 1234]),
        ("1850", "sales;shop\n3.750;a\n", [3750]),
        ("1.850,59", "sales;shop\n3.750;a\n1.5;a\n", [3.75, 1.5]),
        ("1.850,59", "sales\n3.750\n\n12,5\n", [3750, 12.5]),
        ("1.850,59", "sales;shop\n3.750;0.5\n", [3750]),
        ("4,25", "sales,shop\n4.771,a\n", [4.771]),
    ],
)
def test_the_training_file_settles_what_a_new_one_leaves_open(training, text, values):
    lines = [f"{training}{row % 2};{row},5;{'ab'[row % 3 == 0]}" for row in range(40)]
    Path("t.csv").write_text("\n".join(["sales;other;y", *lines]))
    encoding = prepared("t.csv", target="y", drop=["other"], split="random").definition.encoding
    (part,) = from_text(text, encoding).parts
    assert list(part.encoded.values[0].values[part.encoded.readable]) == values
