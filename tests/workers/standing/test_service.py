"""Submitted studies and standing workers, with real processes."""

import json
from pathlib import Path

import psutil
import pytest

import automl
from automl.store import schema
from tests.support import assert_whole, customers, has_checkpoint, opened, rows_of, run, shown, started, wait_for

SMALL = {"target": "churn", "folds": 2, "space": {"depth": 1, "width": 8, "epochs": 4}}
ENDLESS = """data = "t.csv"
target = "churn"
patience = 0
folds = 1
queue = [{epochs = 2}, {epochs = 100000}]
[space]
epochs = [2, 100000]
depth = 1
width = 4
"""


def ended(study):
    wait_for(lambda: study.summary()["state"] not in ("queued", "running"))
    return study.wait()


@pytest.fixture
def endless():
    """Its first trial completes, and its second never does."""
    customers(300).to_csv("t.csv", index=False)
    Path("endless.toml").write_text(ENDLESS)
    return "--study", "endless.toml", "--workers", 1, "--trials", 2


def test_a_worker_with_only_the_url_serves_short_studies_beside_an_endless_one(endless, tmp_path, postgres):
    storage = postgres.new_database()
    (tmp_path / "elsewhere").mkdir()
    environment = {"AUTOML_STORAGE": storage, "AUTOML_CHECKPOINT_SECONDS": "0.2"}
    with started(tmp_path / "elsewhere", "worker", "--workers", 1, env=environment) as worker:
        assert "Submitted 'endless'" in run(tmp_path, "submit", *endless, env=environment).stdout
        Path("t.csv").unlink()
        wait_for(lambda: has_checkpoint("endless", storage))
        psutil.Process(rows_of("endless", storage, schema.workers)[0].pid).kill()
        postgres.control("restart")

        short = automl.submit("short", customers(), trials=3, storage=storage, **SMALL)
        by_time = automl.submit(
            "by time", customers(), trials=1, time="joined", storage=storage, **SMALL | {"folds": 1}
        )
        assert ended(short).summary()["baselines"]
        assert set(short.predict(customers(50))) <= {"Yes", "No"}
        assert_whole("short", storage, 3)
        assert ended(by_time).summary()["refitted_rows"] == 400

        assert "final model so far is stored" in run(tmp_path, "stop", "--study", "endless", env=environment).stdout
        listed = json.loads(run(tmp_path, "list", "--json", env=environment).stdout)
        assert [(each["state"], each["workers"]) for each in listed] == [("stopped", 0), ("done", 0), ("done", 0)]
        assert (listed[0]["trials"]["complete"], listed[0]["trials"]["waiting"]) == (1, 1)
        assert postgres.password not in worker.output()
        assert "Traceback" not in worker.output()


def test_a_failed_study_keeps_its_cause_and_is_taken_up_again_and_a_timeout_ends_one(endless, tmp_path):
    storage = f"sqlite:///{tmp_path}/storage/automl.db"
    broken = automl.submit("broken", customers(), trials=1, **SMALL)
    with opened("broken", storage) as study:
        study.save_artifact("data", b"no arrays")
    automl.submit("endless.toml", timeout=6, workers=1)
    with started(tmp_path, "worker", "--workers", 2):
        with pytest.raises(automl.AutoMLError, match="ValueError"):
            ended(broken)
        assert "It failed" in run(tmp_path, "show", "--study", "broken", "--follow", status=1).stdout
        ended(automl.submit("broken", customers()))
        assert_whole("broken", storage, 1)
        found = shown(tmp_path, "endless", "--follow")
    assert (found["state"], found["test"]["rows"], found["trials"]["waiting"]) == ("done", 60, 1)
    assert found["budget"]["seconds_used"] >= 5


def test_stop_ends_a_command_which_stores_its_model_first(endless, tmp_path):
    storage = f"sqlite:///{tmp_path}/storage/automl.db"
    with started(tmp_path, "optimize", *endless, env={"AUTOML_CHECKPOINT_SECONDS": "9999"}) as command:
        wait_for(lambda: len(automl.open_study("endless").trials()) == 2)
        assert automl.list_studies()[0]["state"] == "running"
        found = automl.stop("endless").summary()
        assert (found["state"], found["test"]["rows"], found["trials"]["running"]) == ("stopped", 60, 0)
        assert command.wait(60) == 0, command.output()
    assert has_checkpoint("endless", storage)
