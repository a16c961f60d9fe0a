"""What lies in a folder that may not be read is neither left out nor called missing."""

from pathlib import Path

import pytest

from tests.support import UNPRIVILEGED, customers, run, stripes


@pytest.fixture
def locked():
    for folder in ("images/a", "images/b", "linked/a", "storage/b", "parts/plan=pro"):
        Path(folder).mkdir(parents=True)
        stripes(True, 0).save(f"{folder}/0.png")
    Path("linked/b").symlink_to("../storage/b")
    customers().to_csv("storage/t.csv")
    customers().to_parquet("closed.parquet")
    paths = [Path(name) for name in ("images/b", "storage", "parts/plan=pro", "closed.parquet")]
    for path in paths:
        path.chmod(0)
    yield
    for path in paths:
        path.chmod(0o700)


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("optimize --study s --data images", "images/b"),
        ("optimize --study s --data linked", "linked/b"),
        ("optimize --study s --data storage", "storage"),
        ("optimize --study s --data parts", "parts/plan=pro"),
        ("optimize --study s --data storage/t.csv", "storage/t.csv"),
        ("optimize --study s --data closed.parquet", "closed.parquet"),
        ("predict --model storage/model images/a", "storage/model/model.json"),
        ("predict --model model storage/t.csv", "storage/t.csv"),
        ("list", "storage/automl.db"),
        ("show --study s", "storage/automl.db"),
    ],
)
def test_the_message_names_the_path_and_the_cause(locked, words, named, tmp_path):
    dry = ["--dry-run"] if words.startswith("optimize") else []
    said = run(tmp_path, *words.split(), *dry, status=2, command=UNPRIVILEGED).stderr
    assert f"{named}: Permission denied. Check its permissions" in said
