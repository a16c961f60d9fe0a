"""What a command asks for, given what is stored. Nothing here trains."""

import re
from pathlib import Path

import pytest

from automl.errors import InputError
from automl.store.catalogue import create_study
from automl.store.database import Database
from automl.study.asking.options import Options
from automl.study.asking.request import resolve
from automl.study.defining import define
from automl.study.loading import load_data
from tests.support import customers


def store(study, data=None, /, **options):
    request = resolve(study, Options(**options), data)
    ready = load_data(request)
    database = Database.open(request.address, create=True)
    return create_study(database, request.name, define(request, ready), {"split": ready.split.to_bytes()}, request.run)


def test_a_new_name_with_new_data_leaves_the_old_test_data_behind():
    for seed, name in enumerate(("train.csv", "test.csv", "new.csv")):
        customers(seed=seed).to_csv(name, index=False)
    store("s", data="train.csv", test_data="test.csv", target="churn")
    assert resolve("s", Options(name="again")).run.test_data.endswith("test.csv")
    assert resolve("s", Options(name="newer", data="new.csv")).run.test_data is None
    assert resolve("s", Options(name="newer"), customers()).run.test_data is None
    assert resolve("s", Options(data="new.csv")).run.test_data.endswith("test.csv"), "the same study's data has moved"


def test_a_call_that_changes_a_ready_made_space_resumes_itself():
    wine = customers().assign(quality=lambda rows: rows.index % 7 + 3)
    store("wine_grid", wine, space={"epochs": 2})
    assert resolve("wine_grid", Options(space={"epochs": 2}), wine).stored
    with pytest.raises(InputError, match=r"epochs = \(2,\)"):
        resolve("wine_grid", Options(space={"epochs": 3}), wine)


def test_no_cell_is_quoted_in_what_is_stored():
    rows = customers(600).astype({"fee": "str"})
    rows.loc[3, "fee"], rows.loc[4, "plan"], rows.loc[5, "months"] = "call 555-0199", rows.plan[4].upper(), 5_550_177
    test = customers(100, seed=1)
    test.loc[0, "plan"] = "ask for Ms Secret"
    ready = load_data(resolve("s", Options(target="churn"), rows, test))
    for cell in ("555-0199", rows.plan[4], "Secret"):
        assert cell in " ".join(ready.notes)
        assert cell not in ready.definition.model_dump_json()
    assert "5550177" not in ready.definition.model_dump_json()


@pytest.mark.parametrize("line", [f'image_encoder = "{"a" * 300}"', 'data = "a\\u0000"', 'data = "~$book.xlsx"'])
def test_a_path_that_cannot_be_is_named(line):
    Path("s.toml").write_text(f'target = "churn"\n{line}')
    with pytest.raises(InputError, match=r"cannot be a path|~\$book\.xlsx"):
        load_data(resolve("s.toml", Options()))


@pytest.mark.parametrize(
    "line", [f"space.dropout = {10**400}", "space.learning_rate = {low = 0.1, high = inf}", f"trials = {10**30}"]
)
def test_a_number_too_large_to_compute_with_is_refused(line):
    Path("s.toml").write_text(line)
    with pytest.raises(InputError, match=r"dropout|learning_rate|trials"):
        resolve("s.toml", Options(), customers())


@pytest.mark.parametrize("value", ["9" * 5000, "[" * 5000], ids=["digits", "brackets"])
def test_a_study_file_that_is_too_much_for_the_parser_is_refused(value):
    Path("s.toml").write_text(f"trials = {value}")
    with pytest.raises(InputError, match="too long to read, or brackets too deep"):
        resolve("s.toml", Options(), customers())


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("trials = true", "in trials, true is not a number"),
        ("timeout = true", "in timeout, true is not a number"),
        ("seed = false", "in seed, false is not a number"),
        ("seed = 2024-01-01", "seed is 2024-01-01."),
        ("trials = 2 3", "at line 1, column 12"),
        ('target = ["churn"]', "in target, ['churn'] is not a single name"),
        ("drop = 5", "drop is 5. Give a list of names."),
        ("cut = 6", "cut is 6. Give its three parts"),
        ('space = "big"', "space is 'big'. Give parameters with their values"),
        ("[queue]\ndepth = 1", "each below a line [[queue]]"),
        ("[space]\ndeph = 1", "in space, there is no parameter 'deph'. Did you mean 'depth'?"),
        ("[space]\ndepth = 1\ntrials = 2", "trials stands below [space]. Move it above"),
        ("[cut]\nat = 1\nstorage = 'postgresql://me:secret@host/db'", "storage stands below [cut]."),
        ("[space.width]\nlow = 1\nstorage = 'postgresql://me:secret@host/db'", "storage stands below [space.width]."),
        ("[cut]\nat = 1\nbelow = 'a'\nabove = 'b'\nstorag = 'postgresql://me:secret@host/db'", "cut.storag. Extra"),
        ("[[queue]]\ndepth = 1\ntest-data = 'a'", "test-data stands below [[queue]]. Move it above"),
    ],
)
def test_a_slip_in_a_study_file_is_named_in_the_words_of_that_file(lines, message):
    Path("s.toml").write_text(lines)
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        resolve("s.toml", Options(), customers())
    assert "secret" not in str(caught.value)
