"""Rows that come as dicts."""

import base64
import datetime
import decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies

from automl.data.bags.rows import to_arrays
from automl.data.columns import KINDS
from automl.data.inputs import INPUTS
from automl.data.read import cells
from automl.errors import BadCell, some
from automl.spec.encoding import Column, Scale
from tests.contents import listings, photographs, reviews
from tests.support import customers, prepared, read_inputs


def encoded(encoding, rows, notes=None):
    return INPUTS[encoding.kind].dict_reader(encoding)(rows, [].append if notes is None else notes.append)


def assert_same(found, expected):
    for own, other in zip(to_arrays(found, "x").values(), to_arrays(expected, "x").values(), strict=True):
        np.testing.assert_allclose(own, other, atol=1e-6)


@pytest.fixture(scope="module")
def everything():
    """A table with each kind of column but images, and its encoding."""
    random, table = np.random.default_rng(0), customers(200).drop(columns=["id", "spend"])
    table["review"], table["member"] = reviews().review, random.random(200) < 0.5
    table["opens"] = [f"{hour}:{minute:02}" for hour, minute in random.integers(6, 23, (200, 2))]
    table["wait"] = [f"{hours}h {minutes}m" for hours, minutes in random.integers(1, 9, (200, 2))]
    table["tags"] = [list(random.choice(["red", "new", "big"], size)) for size in random.integers(3, size=200)]
    table["tags"] = table.tags.map(lambda tags: list(map(str, tags)))
    table["terms"] = [f"{term}=1 {term + 9}=0.5" for term in random.integers(9, size=200)]
    encoding = prepared(table, target="churn", split="random").definition.encoding
    assert {column.kind for column in encoding.columns} == set(KINDS) - {"image"}
    return table, encoding


def test_typed_or_as_text_a_row_is_encoded_as_its_table_is(everything):
    table, encoding = everything
    table.to_csv("t.csv", index=False)
    texts = pd.read_csv("t.csv", dtype=str, keep_default_na=False).to_dict("records")
    for rows in (table.to_dict("records"), texts, [{f" {k.upper()}": v for k, v in row.items()} for row in texts]):
        assert_same(encoded(encoding, rows), read_inputs(Path("t.csv"), encoding).encoded)


SPELLINGS = strategies.sampled_from(
    [
        *("1,5", "1.5", "1,500", "1.500", "1.234,5", "3 mm", "3 kg", "5%", "(7)", "inf", "1e999", "n/a", "", " ", "x"),
        *("01/02/2020", "13/02/2020", "02/13/2020", "1.2.2020", "2020-02-30", "2020-Q3", "5:30", "1:02:03", "2=1"),
        *("1500-01-01", "2021-01-01 00:00:00.123456789", "\u017fep 2020", "01/02/9999"),
    ]
)
CELLS = SPELLINGS | strategies.text(max_size=5) | strategies.floats() | strategies.integers() | strategies.none()


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"image"}))
@given(given_cells=strategies.lists(CELLS, min_size=1, max_size=8), is_european=strategies.booleans())
def test_no_cell_is_read_otherwise_for_its_neighbours(kind, given_cells, is_european):
    column = Column(name="x", kind=kind, **({"decimal": ",", "day_first": True, "unit": "mm"} if is_european else {}))
    together = KINDS[kind].read_apart(column, given_cells)
    for row, cell in enumerate(given_cells):
        alone = KINDS[kind].read_apart(column, [cell])
        np.testing.assert_equal(
            (alone.values[0], bool(alone.unreadable)), (together.values[row], row in together.unreadable)
        )


@given(
    strategies.text(strategies.characters(codec="utf-8"), max_size=6) | strategies.floats() | strategies.integers(-9, 9)
)
def test_a_single_cell_has_the_text_that_it_has_in_a_column(cell):
    assert cells.text_of(cell) == cells.strings(pd.Series([cell]))[0].as_py()


@pytest.mark.parametrize(
    ("spelling", "cell", "value"),
    [
        ({"decimal": ","}, "1.500", 1500),
        ({"decimal": ","}, 1.5, 1.5),
        ({"decimal": ","}, "1.5", 1.5),
        ({"decimal": "."}, "1,500", 1500),
        ({"decimal": ","}, "0.069", 0.069),
        ({"scales": {"value": Scale(center=50, spread=9, low=20, high=99)}, "decimal": ","}, "61.400", 61.4),
        ({"scales": {"value": Scale(center=50, spread=9, low=0, high=9999)}, "decimal": ","}, "61.400", 61400),
        ({}, "1,5", 1.5),
        ({}, "$1,200.50", 1200.5),
        ({}, decimal.Decimal("2.5"), 2.5),
        ({"unit": "mm"}, "3 mm", 3),
        ({"unit": "mm"}, "3 cm", None),
        ({}, 10**400, None),
        ({"kind": "date", "day_first": True}, "01/02/1970", 31),
        ({"kind": "date", "day_first": False}, "01/02/1970", 1),
        ({"kind": "date", "day_first": False}, "13/01/1970", 12),
        ({"kind": "date"}, "01.02.1970", 31),
        ({"kind": "date"}, "02/02/1970", 32),
        ({"kind": "date"}, "01/02/1970", None),
        ({"kind": "date"}, datetime.date(1970, 1, 3), 2),
        ({"kind": "date", "placeholders": (1.0,)}, "1970-01-02", np.nan),
    ],
)
def test_a_cell_is_read_as_in_training_unless_it_rules_that_out(spelling, cell, value):
    column = Column(**{"name": "x", "kind": "number", **spelling})
    read = KINDS[column.kind].read_apart(column, [cell])
    np.testing.assert_equal(None if read.unreadable else read.values[0], value)


def test_what_is_new_gets_a_note_however_many_rows_have_it(everything):
    table, encoding = everything
    rows, notes = table[:5].assign(plan="gold", months=[1, 2, None, 4, 5], fee="12,5").to_dict("records"), []
    encoded(encoding, rows, notes)
    assert notes[:2] == [
        f"Row 0, column 'plan': 'gold' is unknown to the model, which knows {some(encoding.columns[0].levels)}. "
        "Likewise in 4 more rows.",
        "Row 2, column 'months': the value is missing, and none was in training.",
    ]
    assert "not spelled as in training" in notes[2]


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        ({"fee": "a lot"}, "'a lot' is not a number"),
        ({"plan": ["a"]}, "several values"),
        ({"review": "für".encode("latin-1")}, "not UTF-8"),
        ({"wait": "1" * 10**6}, "not a"),
    ],
)
def test_a_bad_cell_is_named_by_row_and_column(everything, change, finding):
    table, encoding = everything
    first, second = table[:2].to_dict("records")
    with pytest.raises(BadCell, match=finding) as raised:
        encoded(encoding, [first, second | change])
    assert (raised.value.row, [raised.value.column]) == (1, list(change))
    second["fees"] = second.pop("fee")
    with pytest.raises(BadCell, match=r"Row 1, column 'fee': the row lacks it, and has .*'fees'"):
        encoded(encoding, [first, second])


@pytest.mark.parametrize("kind", ["rows", "pixels", "features"])
def test_an_image_comes_as_base64_bytes_or_a_path_object_and_never_as_a_paths_text(kind, tiny_encoders, tmp_path):
    if kind == "rows":
        source, name = listings(tmp_path, 40), "photo"
        rows, settings = pd.read_csv(source).to_dict("records"), {"target": "sold"}
    else:
        source, name = photographs(tmp_path / "photos"), "image"
        rows = [{name: path} for path in sorted(source.rglob("*.png"))]
        settings = {"model": "conv"} if kind == "pixels" else {}
    encoders = {} if kind == "pixels" else tiny_encoders
    encoding = prepared(source, seconds=1e6, **settings, **encoders).definition.encoding
    assert encoding.kind == kind
    for form in (Path, Path.read_bytes, lambda path: base64.b64encode(path.read_bytes()).decode()):
        found = encoded(encoding, [row | {name: form(Path(row[name]))} for row in rows])
        assert_same(found, read_inputs(source, encoding).encoded)
    path = Path(rows[0][name]).absolute()
    for wrong in (str(path), path.as_uri(), path.read_bytes()[:200], 7):
        with pytest.raises(BadCell, match="image file in base64"):
            encoded(encoding, [rows[0] | {name: wrong}])
