"""A stored study follows what it stored, whatever the guesses have become."""

from pathlib import Path

import numpy as np
import pytest

from automl.data import examples
from automl.data.columns import KINDS
from automl.data.examples import find_examples
from automl.data.fingerprint import OtherData
from automl.data.read import numbers
from automl.data.read.formats import delimited, grid
from automl.data.read.raw import read_raw
from automl.data.replay import replay
from automl.data.split import draw
from automl.data.split.places import Split
from tests.support import customers, prepared

ROWS = customers(200).drop(columns="spend").assign(stock=lambda rows: [f"{1 + m}.{m:03}" for m in rows.months])
TEXT = "Customers\n\n" + ROWS.to_csv(index=False, sep=";", decimal=",")
TOTAL = "Total;;5000;99999,5;;Yes;\n"


def replayed(first, data):
    definition = first.definition
    found = find_examples(read_raw(data, reading=definition.reading), definition.target)
    return replay(found, definition, Split.from_bytes(first.split.to_bytes()))


def assert_same(found, expected):
    for part in ("dataset", "test"):
        for name in ("inputs", "answers"):
            np.testing.assert_array_equal(getattr(getattr(found, part), name), getattr(getattr(expected, part), name))
    np.testing.assert_array_equal(found.dataset.folds, expected.dataset.folds)


def test_the_same_file_is_replayed_without_any_guess(monkeypatch):
    Path("t.csv").write_text(TEXT + TOTAL)
    first = prepared("t.csv", target="churn")
    guesses = [
        (delimited, "_guess_form"),
        (grid, "guess_header"),
        (numbers, "_guess_file_decimal"),
        (examples, "guess_task"),
    ]
    for module, name in (*guesses, (draw, "hold_out"), (draw, "assign_folds")):
        monkeypatch.setattr(module, name, None)
    for name, kind in KINDS.items():
        monkeypatch.setitem(KINDS, name, kind._replace(detect=None, fit=None, is_id=None))
    monkeypatch.setattr(examples, "footer_rows", lambda table, *_: np.arange(len(table.frame)) > 190)
    assert_same(replayed(first, "t.csv"), first)


@pytest.mark.parametrize(("before", "after"), [(TOTAL, ""), ("", TOTAL)])
def test_a_file_may_gain_or_lose_its_totals(before, after):
    Path("t.csv").write_text(TEXT + before)
    first = prepared("t.csv", target="churn")
    Path("t.csv").write_text(TEXT + after)
    assert_same(replayed(first, "t.csv"), first)


@pytest.mark.parametrize(
    ("rows", "finding"),
    [
        (ROWS[:150], "150 rows against 160 training and 40 test rows"),
        (ROWS.assign(fee=ROWS.fee + 1), "other values in the column 'fee'$"),
        (ROWS.assign(churn=ROWS.churn[::-1].to_numpy()), "other values in the target$"),
    ],
)
def test_other_data_is_refused_with_the_difference(rows, finding):
    with pytest.raises(OtherData, match=finding):
        replayed(prepared(ROWS, target="churn"), rows)


def test_test_data_in_another_spelling_is_replayed_as_it_was_first_read():
    rows = ROWS.drop(columns="stock").assign(churn=ROWS.index % 3)
    rows[:150].to_csv("t.csv", index=False)
    rows[150:].assign(churn=rows.churn.astype("str").replace("2", "2.0")).to_csv("u.csv", sep=";", decimal=",")
    first = prepared("t.csv", "u.csv", target="churn")
    given = [read_raw(name, reading=first.definition.reading)[0] for name in ("t.csv", "u.csv")]
    assert_same(replay(find_examples(given, first.definition.target), first.definition, first.split), first)
