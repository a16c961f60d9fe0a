"""A file as people save it gives the same arrays as the clean one, or a message that names the cause."""

import bz2
import csv
import gzip
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from automl.data.read import table
from automl.data.read.formats import delimited, records, workbook
from automl.data.read.formats.files import read_table
from automl.data.read.table import MAX_COLUMNS
from automl.errors import InputError
from tests.support import customers, prepared

FRAME = customers(200).drop(columns="spend")


CLEAN = FRAME.to_csv(index=False)


def text(content, encoding="utf-8"):
    return lambda path: path.write_bytes(content.encode(encoding))


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("inner.csv", CLEAN)


def money(pattern):
    return FRAME.assign(fee=FRAME.fee.map(pattern, na_action="ignore"))


def german(fee):
    return f"{fee:,.2f}".translate(str.maketrans(",.", ".,"))


def hidden_sheet(path):
    with pd.ExcelWriter(path) as writer:
        FRAME.to_excel(writer, sheet_name="shown", index=False)
        customers(300, seed=1).to_excel(writer, sheet_name="scratch", index=False)
        writer.sheets["scratch"].sheet_state = "hidden"


def partitioned(path):
    for number in range(2):
        (path / "site=main").mkdir(parents=True, exist_ok=True)
        FRAME[100 * number : 100 * number + 100].to_parquet(
            path / f"site=main/part-{number}.snappy.parquet", index=False
        )
    (path / "_SUCCESS").touch()


FORMS = {
    "hidden.xlsx": hidden_sheet,
    "partitioned": partitioned,
    "packed.parquet.gzip": lambda path: FRAME.to_parquet(path, compression="gzip"),
    "index.parquet": lambda path: FRAME.set_index("plan", drop=False).to_parquet(path),
    "binary.parquet": lambda path: FRAME.assign(
        plan=FRAME.plan.str.encode("utf-8"), blob=[b"\xff%d" % row for row in FRAME.index]
    ).to_parquet(path),
    "tabs.tsv": text(FRAME.to_csv(index=False, sep="\t")),
    "pipes.txt": text(FRAME.to_csv(index=False, sep="|")),
    "german.csv": text(FRAME.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y"), "cp1252"),
    "grouped.csv": text(money(german).to_csv(index=False, sep=";")),
    "dollars.csv": text(money("${:,.2f}".format).to_csv(index=False, date_format="%m/%d/%Y")),
    "named months.csv": text(FRAME.to_csv(index=False, date_format="%d %b %Y")),
    "utf16.txt": text(FRAME.to_csv(index=False, sep="\t"), "utf-16"),
    "bom crlf.csv": text(CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
    "bare cr.csv": text(CLEAN.replace("\n", "\r")),
    "title.csv": text("Customers\nExported today,,,,,\n\n" + CLEAN),
    "empty rows.csv": text(CLEAN.replace("\n", "\n\n,,,,,\n", 3) + "  \n"),
    "spaces.csv": text(CLEAN.replace(",", " , ")),
    "trailing separator.csv": text(CLEAN.replace("\n", ",\n")),
    "upper.csv": text(FRAME.assign(plan=FRAME.plan.str.upper()).rename(columns=str.upper).to_csv(index=False)),
    "marks.csv": text(FRAME.to_csv(index=False, na_rep="#N/A")),
    "totals.csv": text(CLEAN + "Total,,5000,99999.5,,Yes\n"),
    "units.csv": text(money("{:.2f} kg".format).to_csv(index=False)),
    "packed.csv.gz": lambda path: path.write_bytes(gzip.compress(CLEAN.encode())),
    "packed.csv.bz2": lambda path: path.write_bytes(bz2.compress(CLEAN.encode())),
    "packed.zip": zipped,
    "typed.parquet": lambda path: FRAME.to_parquet(path),
    "workbook.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=2, startcol=1),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_resaved_file_gives_the_arrays_of_the_clean_one(name, tmp_path):
    FORMS[name](tmp_path / name)
    found, clean = prepared(tmp_path / name, target="churn"), prepared(FRAME, target="churn")
    np.testing.assert_array_equal(found.dataset.inputs, clean.dataset.inputs)
    np.testing.assert_array_equal(found.test.answers, clean.test.answers)
    assert list(found.definition.fingerprint.columns.values()) == list(clean.definition.fingerprint.columns.values())
    assert found.definition.fingerprint.target == clean.definition.fingerprint.target


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,y\n", "no rows"),
        ("a,a,y\n1,2,3\n", "more than one column named 'a'"),
        ("a,y\n1,2\n1,2\n1,2,3\n1,2\n", "line 4"),
        ("a,y\n" + "01/02/2024,u\n03/04/2024,v\n" * 20, "day or the month"),
        ("a;y\n" + "1,234;u\n2,345;v\n" * 20, "decimals or thousands"),
        ("a;y\n" + "1.234;u\n850;v\n" * 20, "point could mark decimals or thousands"),
        ("a,y\n1,u\n2,v\n", "at least 20"),
        ("a,y\n" + "1,u\n" * 30 + '2,"v\n3,v\n4,u\n', "quote before 'v' is never closed"),
        ('"Report\na,y\n' + "1,u\n" * 30, "first line is never closed"),
        ("a,y\n" + "1,u\n" * 30 + '"2,v\n3,v\n', "quote in row 32 is never closed"),
        ("\0\1\2" * 99, "not text|no usual text encoding"),
    ],
)
def test_an_unusable_file_gets_a_message_with_the_cause(content, cause, tmp_path):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        prepared(tmp_path / "t.csv", target="y")


def test_a_damaged_archive_is_refused(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode())[:500])
    with pytest.raises(InputError, match="cannot be read"):
        read_table(tmp_path / "t.csv.gz")


def test_input_past_a_limit_is_refused(tmp_path, monkeypatch):
    (tmp_path / "wide.csv").write_text((",".join(f"c{i}" for i in range(MAX_COLUMNS + 1)) + "\n") * 2)
    with pytest.raises(InputError, match="5,001 columns"):
        read_table(tmp_path / "wide.csv")
    monkeypatch.setattr(delimited, "MAX_BYTES", 100_000)
    (tmp_path / "swollen.csv.gz").write_bytes(gzip.compress(b"a,b\n" * 100_000))
    with pytest.raises(InputError, match="the limit"):
        read_table(tmp_path / "swollen.csv.gz")


def test_a_row_past_the_limit_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "_BLOCK", 2**10)
    (tmp_path / "t.csv").write_text("a,b\n" + "1,2\n" * 300 + "1," + "x" * 5000 + "\n")
    with pytest.raises(InputError, match="a row of over 8 MiB"):
        read_table(tmp_path / "t.csv")


def test_an_accent_far_into_a_windows_file_is_read(tmp_path):
    (tmp_path / "t.csv").write_bytes(("a,b\n" + "1,plain\n" * 700_000 + "2,Málaga\n").encode("cp1252"))
    assert read_table(tmp_path / "t.csv").frame["b"].iloc[-1] == "Málaga"


@given(
    cells=st.lists(st.text(st.sampled_from('ab é,;"\n\t=1'), max_size=6), min_size=25, max_size=40),
    separator=st.sampled_from(",;\t"),
)
def test_any_text_survives_a_csv_file(cells, separator, tmp_path_factory):
    frame = pd.DataFrame({"n": map(str, range(len(cells))), "text": cells, "y": "k"})
    frame.to_csv(path := tmp_path_factory.mktemp("csv") / "t.csv", index=False, sep=separator)
    assert read_table(path).frame.to_numpy().tolist() == frame.to_numpy().tolist()


@pytest.mark.parametrize(
    ("file", "shape"),
    [("titanic3.csv", (1309, 14)), ("students_dropout.csv", (4424, 37)), ("winequality-red.csv", (1599, 12))],
)
def test_real_files_are_read_whole(file, shape, real_data):
    assert read_table(real_data / "tables" / file).frame.shape == shape


@given(lengths=st.lists(st.integers(1, 6), min_size=100, max_size=300))
def test_rows_of_other_lengths_keep_their_places_across_blocks(lengths, tmp_path_factory):
    rows = [[str(number), "two\nlines", "c", "", "", ""][:length] for number, length in enumerate([3] * 250 + lengths)]
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["a", "b", "c"], *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "_BLOCK", 256)
        assert read_table(path).frame.to_numpy().tolist() == [[*row, "", ""][:3] for row in rows]


def test_a_row_that_is_too_long_is_named_by_its_line():
    Path("t.csv").write_text('a,b\n1,"two\nlines"\n\n' + "1,2\n" * 100 + "1,2,3\n")
    with pytest.raises(InputError, match="line 105: 3 values"):
        read_table(Path("t.csv"))


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        (r'"a \"quoted\" word, and more"', 'a "quoted" word, and more'),
        (r'"ends in \"quotes\""', 'ends in "quotes"'),
        (r'"C:\folder\"', "C:\\folder\\"),
        (r'"{""a"": ""say \""hi\""""}"', r'{"a": "say \"hi\""}'),
        ("x" * 200_000, "x" * 200_000),
    ],
    ids=range(5),
)
def test_escaped_quotes_backslashes_and_long_cells_are_read(written, cell):
    for before in (0, 1000):
        Path("t.csv").write_text("a,b,c\n" + "1,plain,2\n" * before + f"1,{written},2\n" + "1,plain,2\n" * 30)
        assert read_table(Path("t.csv")).frame.iloc[before].tolist() == ["1", cell, "2"]


def test_too_many_cells_are_refused_before_any_is_parsed(monkeypatch):
    Path("t.csv.gz").write_bytes(gzip.compress(("a,b,c,d,e\n" + "1,2,3,4,5\n" * 1000).encode()))
    monkeypatch.setattr(table, "MAX_CELLS", 4000)
    monkeypatch.setattr(records, "batches", None)
    with pytest.raises(InputError, match="4,000 cells"):
        read_table(Path("t.csv.gz"))


def test_a_backslash_before_the_files_last_quote_is_no_escape():
    Path("t.csv").write_text('y,folder\n1,"C:\\a\\"\n2,"C:\\b\\"')
    assert list(read_table(Path("t.csv")).frame.folder) == ["C:\\a\\", "C:\\b\\"]


def test_partitions_may_differ_in_their_columns_and_keep_their_values_as_text():
    parts = {"01234": {"a": [None], "b": [1]}, "99999": {"a": ["x"], "b": [1.5], "c": [2**53 + 1]}}
    for code, columns in parts.items():
        Path(f"t/zip={code}").mkdir(parents=True)
        pyarrow.parquet.write_table(pyarrow.table(columns), f"t/zip={code}/part.parquet")
    found = read_table(Path("t")).frame
    assert (list(found.zip), list(found.b), found.a[1], found.c[1]) == (list(parts), [1, 1.5], "x", 2**53 + 1)


def test_a_workbook_that_is_converted_in_parts_gives_the_same_table(tmp_path, monkeypatch):
    customers().to_excel(tmp_path / "t.xlsx", index=False, startrow=2)
    whole = read_table(tmp_path / "t.xlsx").frame
    monkeypatch.setattr(workbook, "_PART_CELLS", 50)
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.xlsx").frame, whole)
    assert len(whole) == len(customers())
