"""`--output` spoils nothing."""

import sqlite3
from pathlib import Path

import pytest

from automl.errors import InputError
from automl.writing import check_spares, whole_file


@pytest.mark.parametrize(
    "output",
    [
        *("s.db", "s.db-wal", "s.db-shm", "s.db-lock", "link.csv", "test.csv", "study.toml", "photo.JPG"),
        *("model/model.json", "model/model-0.keras", "model/README.md", "model/savedmodel/1/saved_model.pb"),
    ],
)
def test_our_own_files_and_inputs_are_refused(output):
    sqlite3.connect("s.db").execute("CREATE TABLE t (a)").connection.close()
    Path("model").mkdir()
    Path("model/model.json").write_text('{\n "automl_export": 2}')
    Path("link.csv").symlink_to("s.db")
    for name in ("test.csv", "study.toml", "photo.JPG", "earlier.csv"):
        Path(name).write_text("mine")
    with pytest.raises(InputError, match="would overwrite"):
        check_spares(Path(output), "test.csv")
    for harmless in ("earlier.csv", "model/predictions.csv", "s.db.csv"):
        check_spares(Path(harmless), "test.csv")


def test_a_file_keeps_its_mode_and_outlasts_a_failure():
    path = Path("out.csv")
    path.write_text("old")
    path.chmod(0o600)
    with pytest.raises(ZeroDivisionError), whole_file(path) as file:
        file.write("half")
        file.write(str(1 / 0))
    assert (path.read_text(), list(Path().iterdir())) == ("old", [path])
    with whole_file(path) as file:
        file.write("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
