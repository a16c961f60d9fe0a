"""A study that was split by time delivers a model that has learned from all its rows."""

import json
import shutil
import time

import numpy as np
import pandas as pd
import pytest

import automl
from automl.data.dataset import Prepared
from automl.spec.settings import Budget
from automl.store import schema
from automl.workers.child import Killed
from automl.workers.order import order_for
from automl.workers.refitting import InThisProcess, finish_and_refit
from tests.support import opened, run, shown


def weeks(start, end):
    """Sales step up late, where only the test rows show it, and a shop opens then."""
    week = np.repeat(np.arange(start, end), 4)
    shop = np.where((week >= 130) & (np.arange(len(week)) % 4 == 0), "new", np.resize(["a", "b"], len(week)))
    sales = (
        100 + week + 200 * (week >= 125) - 80 * (shop == "new") + np.random.default_rng(start).normal(0, 5, len(week))
    )
    return pd.DataFrame(
        {"week": pd.Timestamp("2021-01-03") + pd.to_timedelta(7 * week, "D"), "shop": shop, "sales": sales}
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weeks")
    weeks(0, 150).sample(frac=1, random_state=0).to_csv(folder / "sales.csv", index=False)
    words = ("--data", "sales.csv", "--target", "sales", "--trials", 3, "--store-data", "--max-parameters", 9000)
    (folder / "said.txt").write_text(run(folder, "optimize", "--study", "s", *words).stderr)
    return folder


def test_the_score_is_from_before_the_refit_and_the_model_from_after(folder):
    found = shown(folder, "s")
    assert "Validation starts at 2022-11-06, and the test at 2023-04-23." in (folder / "said.txt").read_text()
    assert (found["split"]["time"], found["refitted_rows"], found["test"]["rows"]) == ("week", 600, 120)
    predictor = automl.open_study("s", f"sqlite:///{folder}/storage/automl.db").predictor
    later = predictor.evaluate(weeks(150, 154))
    assert sum(model.count_params() for model in predictor.models) <= 9000
    assert later.metrics["rmse"] < 50 < 120 < found["test"]["metrics"]["rmse"]


def test_evaluate_knows_the_studys_own_rows_and_an_export_warns_of_any(folder, tmp_path):
    pd.read_csv(folder / "sales.csv").sort_values("week")[-100:].to_parquet("latest.parquet")
    weeks(150, 170).to_csv("later.csv", index=False)
    storage = ("--storage", f"sqlite:///{folder}/storage/automl.db")
    assert "own training data" in run(tmp_path, "evaluate", "--study", "s", folder / "sales.csv", *storage).stderr
    study = automl.open_study("s", storage[1])
    with pytest.warns(UserWarning, match="100% of these rows"):
        study.predictor.evaluate("latest.parquet")
    with pytest.warns(UserWarning) as caught:
        study.predictor.evaluate("later.csv")
    assert not any("flatters" in str(warning.message) for warning in caught)

    exported = automl.load(study.export("model"))
    with pytest.warns(UserWarning, match="trained again on all its rows|outside"):
        scores = exported.evaluate("later.csv")
        np.testing.assert_allclose(exported.predict("later.csv"), study.predict("later.csv"), rtol=1e-5)
    assert len(scores.left_out) == 10, "blocks of time, and not rows"


@pytest.fixture
def not_refitted(folder, tmp_path):
    (tmp_path / "storage").mkdir()
    shutil.copy(folder / "storage/automl.db", "storage")
    with opened("s", "sqlite:///storage/automl.db") as study:
        unfinished = json.dumps({"format": 2, **study.result().model_dump(mode="json"), "refit": None})
        study.write(lambda connection: connection.execute(schema.studies.update().values(result=unfinished)))
        yield study


def test_a_run_that_was_stopped_before_the_refit_says_so_and_the_next_one_does_it(not_refitted, tmp_path):
    assert any("latest rows" in note for note in shown(tmp_path, "s")["notes"])
    run(tmp_path, "optimize", "--study", "s")
    assert shown(tmp_path, "s")["refitted_rows"] == 600


def test_members_that_were_ready_outlast_a_kill_unless_they_learned_with_another_encoding(not_refitted):
    study, trained = not_refitted, []
    prepared = Prepared.from_bytes(study.artifact("data"), study.definition.data)
    order = order_for(study, prepared, Budget(), time.time(), 0)

    class Counting(InThisProcess):
        def run_all(self, work):
            trained.append(set(work))
            if len(trained) == 3:
                return super().run_all(work)
            super().run_all({min(work): work[min(work)]})
            raise Killed

    members = set(study.result().blend.trials)
    other = order.all_rows._replace(encoding=order.all_rows.encoding.replace(columns=()))
    for all_rows in (other, order.all_rows):
        with pytest.raises(Killed):
            finish_and_refit(order, all_rows, Counting(study, lambda: False))
    assert (set(study.drafts()), study.result().refit) == ({min(members)}, None)
    finish_and_refit(order, order.all_rows, Counting(study, lambda: False))
    assert trained == [members, members, members - {min(members)}]
    assert not study.drafts()
    assert automl.open_study("s").predictor.evaluate(weeks(150, 154)).metrics["rmse"] < 50
