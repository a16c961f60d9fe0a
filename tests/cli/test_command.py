"""The command line, from the first run to the last delete."""

import io
import os
import pty
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from automl.cli.output import defused, plain
from tests.support import AUTOML, assert_whole, customers, run, shown

QUICK = "[space]\nepochs = {low = 2, high = 10}\nwidth = {low = 4, high = 32}\ndepth = {low = 1, high = 2}\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("digits")
    (folder / "small.toml").write_text('source = "digits"\nmodel = "dense"\n' + QUICK)
    first = run(folder, "optimize", "--study", "small.toml", "--trials", 20, "--workers", 3, command=AUTOML)
    (folder / "first.txt").write_text(first.stdout + "\0" + first.stderr)
    return folder


def test_a_run_spends_exactly_its_trials_prunes_and_reports(folder):
    trials = assert_whole("small", f"sqlite:///{folder}/storage/automl.db", 20)
    assert all(2 <= trial.params["epochs"] <= 10 and trial.intermediate_values for trial in trials)
    found = shown(folder, "small")
    assert found["trials"]["pruned"] > 0
    low, high = found["test"]["interval"]
    assert found["test"]["baseline"] < 0.11 < 0.7 < low < found["test"]["metrics"]["accuracy"] < high
    results, progress = (folder / "first.txt").read_text().split("\0")
    assert all(words in results for words in ("Best trials", "95% interval", "automl dashboard"))
    assert f"{folder}/storage/automl.db" in progress
    assert len(progress.splitlines()) == 6 + 20, "a line for each trial, and no library's noise"


def test_a_finished_study_trains_nothing_and_can_be_extended_under_another_name(folder):
    assert "Raise --trials" in run(folder, "optimize", "--study", "small").stdout
    run(folder, "copy", "--study", "small", "--to", "sqlite:///more.db", "--name", "more")
    master, terminal = pty.openpty()
    words = ["optimize", "--study", "more", "--storage", "sqlite:///more.db", "--trials", "23"]
    with subprocess.Popen(
        [*AUTOML, *words], cwd=folder, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        screen = b""
        with pytest.raises(OSError):  # a terminal ends with an error
            while True:
                screen += os.read(master, 4096)
    assert process.returncode == 0
    assert b"trials done" in screen
    assert_whole("more", f"sqlite:///{folder}/more.db", 23)
    run(folder, "delete", "--study", "more", "--storage", "sqlite:///more.db", typed="n\n", status=2)
    run(folder, "delete", "--study", "more", "--storage", "sqlite:///more.db", typed="y\n")
    assert "none yet" in run(folder, "list", "--storage", "sqlite:///more.db").stdout


def test_resuming_refuses_a_conflicting_option(folder):
    message = run(folder, "optimize", "--study", "small", "--metric", "f1", status=2).stderr
    assert all(words in message for words in ("'accuracy'", "'f1'", "--name"))


def test_submitting_a_study_whose_trials_are_spent_says_so(folder):
    run(folder, "copy", "--study", "small", "--to", "sqlite:///spent.db")
    words = ("--study", "small", "--storage", "sqlite:///spent.db")
    assert "already has 20 trials" in run(folder, "submit", *words).stdout
    assert "final model so far is stored" in run(folder, "stop", *words).stdout


def test_reading_commands_work_without_tensorflow(folder):
    script = "import sys; sys.modules['tensorflow'] = sys.modules['keras'] = None; import automl.__main__"

    def output(*words):
        return subprocess.run(
            [sys.executable, "-c", script, *words], cwd=folder, check=True, capture_output=True
        ).stdout

    assert b"optimize" in output("--help")
    assert all(name in output("list") for name in (b"small", b"fashion_mnist"))
    assert b"Test accuracy" in output("show", "--study", "small", "--follow")
    assert b"it is done" in output("stop", "--study", "small")
    frame = pd.read_csv(io.BytesIO(output("trials", "--study", "small")))
    assert len(frame) == 20
    assert {"depth", "width_0", "activation_0", "f1", "parameters", "seconds"} <= set(frame.columns)


@pytest.mark.parametrize(
    ("words", "study_file", "remedy"),
    [
        ("optimize --study mnsit", "", "Did you mean 'mnist'"),
        ("optimize --study digits --metric acuracy", "", "'accuracy'"),
        ("optimize --study digits --metric rmse", "", "Choose from"),
        ("optimize --study digits --trials 0", "", "greater than or equal to 1"),
        ("optimize --study digits --sampler grid", "", "[space]"),
        ("optimize --study digits --max-parameters 10", "", "Raise --max-parameters"),
        ("optimize --study digits --cluster tcp://127.0.0.1:1", "", "Use Postgres"),
        ("optimize --study digits --storage sqlite:///s.toml", "no database " * 20, "not a database"),
        ("optimize --study digits --storage sqlite:///s.toml/automl.db", "", "Cannot write"),
        ("optimize --study s.toml", "trails = 3", "Did you mean 'trials'"),
        ("optimize --study s.toml", "[space]\nwidht = 3", "Did you mean 'width'"),
        ("optimize --study s.toml", "[space]\ndepth = {low = 5, high = 2}", "Swap them"),
        ("optimize --study s.toml", "trials = = 3", "line 1"),
        ("optimize --study new --data t.csv", "", "--target"),
        ("submit --study new --data t.csv", "", "--target"),
        ("submit --study s.py", "", "code is never stored"),
        ("submit --study s.toml", 'source = "digits"\ntensorboard = "logs"', "Leave it out"),
        ("optimize --study new --data absent.csv --target churn", "", "no file"),
        ("optimize --study mnist --data .", "", "train-images-idx3-ubyte.gz"),
        ("show --study digits", "", "no storage"),
        ("dashboard", "", "no storage"),
        ("predict t.csv", "", "--study and --model"),
    ],
)
def test_bad_input_gets_one_message_and_nothing_is_created(words, study_file, remedy, tmp_path):
    (tmp_path / "s.toml").write_text(study_file)
    customers(50).to_csv(tmp_path / "t.csv", index=False)
    ended = run(tmp_path, *words.split(), status=2)
    assert remedy in ended.stderr
    assert len([line for line in ended.stderr.splitlines() if not line.startswith("Fetching")]) == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["s.toml", "t.csv"]
    assert (tmp_path / "s.toml").read_text() == study_file


def test_a_dry_run_shows_what_was_understood_and_stores_nothing(tmp_path):
    output = run(tmp_path, "optimize", "--study", "penguins", "--dry-run").stdout
    assert all(words in output for words in ("3 classes", "island", "category"))
    assert not list(tmp_path.iterdir())


def test_users_text_stays_text():
    for cell in ("=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", " =1", "\t1"):
        assert defused(cell) == "'" + cell
    for cell in ("-1", "+1.5e3", "-", "+", "-1,5", "a=b", -2.0):
        assert defused(cell) == cell
    assert plain("a\x1b[2Jb") == "a\\x1b[2Jb"


def test_the_database_file_alone_holds_the_study_and_its_copy(folder, tmp_path):
    run(folder, "copy", "--study", "small", "--to", f"sqlite:///{tmp_path}/copy.db")
    assert not list(tmp_path.glob("*-wal"))
    shutil.copy(folder / "storage/automl.db", "alone.db")
    for name in ("copy.db", "alone.db"):
        assert shown(tmp_path, "small", "--storage", f"sqlite:///{name}") == shown(folder, "small")


@pytest.mark.parametrize("words", ["list URL", "URL", "show --study URL", "predict URL --model m", "list --storge=URL"])
def test_a_misplaced_url_shows_no_password(words, tmp_path):
    ended = run(tmp_path, *words.replace("URL", "postgresql://me:hunter2@127.0.0.1:1/db").split(), status=2)
    assert "hunter2" not in ended.stderr != ""
