"""The store's promises, on SQLite and on Postgres."""

import io
import itertools
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import optuna
import pytest
from optuna.distributions import IntDistribution
from optuna.trial import TrialState

from automl.errors import InputError, StorageUnavailable
from automl.spec.definition import Definition, LastRun
from automl.spec.options import Budget, Settings
from automl.spec.result import Blend, Member, Result, Scores
from automl.store import artifacts, catalogue, leases, schema
from automl.store.address import parse_address
from automl.store.database import Database
from automl.store.leases import LeaseLost, Model, Proposal, claim
from automl.store.presence import Presence
from tests.support import assert_whole, customers, opened, prepared, rows_of

DEFINITION = Definition(
    settings=Settings(),
    data=prepared(customers(), target="churn").definition,
    metric="log_loss",
    model="dense",
    space={},
)


def create(url, name="s"):
    return catalogue.create_study(
        Database.open(parse_address(url), create=True), name, DEFINITION, LastRun(budget=Budget())
    )


def proposal(value):
    return Proposal({"depth": value}, {"depth": IntDistribution(0, 10**6)})


def complete(presence, loss, parameters=100):
    lease = claim(presence, None, proposal(len(trials := presence.study.trials())), len(trials))
    lease.finish(TrialState.COMPLETE, loss, {}, Model(loss, parameters, b"model", b"validation"))


def result_of(trial, complete_trials):
    scores = Scores(rows=1, metrics={}, interval=None, baseline=None)
    return Result(
        complete_trials=complete_trials,
        blend=Blend(members=(Member(trial=trial, weight=1),)),
        parameters=1,
        test=scores,
    )


def change(study, statement):
    study.write(lambda connection: connection.execute(statement))


def test_sixteen_first_starts_share_one_study_and_spend_exactly_its_budget(storage):
    def work(_):
        study = create(storage)
        with Presence(study) as presence:
            while (lease := claim(presence, 40, proposal(seen := len(study.trials())), seen)) not in ("spent", "busy"):
                if lease != "open":
                    lease.finish(TrialState.COMPLETE, 1.0, {})
        study.database.close()

    with ThreadPoolExecutor(16) as threads:
        list(threads.map(work, range(16)))
    assert_whole("s", storage, 40)


def test_stock_optuna_reads_what_we_wrote_and_we_read_the_same(storage):
    with Presence(study := create(storage)) as presence:
        lease = claim(presence, None, proposal(3))
        lease.report(10, 0.5, {"completed_rung_0": 0.5})
        lease.finish(TrialState.COMPLETE, 0.25, {"seconds": 2}, Model(0.25, 9, b"weights", b""))
    (trial,) = study.optuna_study().trials
    assert (trial.params, trial.value, trial.intermediate_values) == ({"depth": 3}, 0.25, {10: 0.5})
    assert study.trials() == [trial]
    (listed,) = optuna.artifacts.get_all_artifact_meta(trial, storage=study.database.storage)
    assert artifacts.ArtifactStore(study.database).open_reader(listed.artifact_id).read() == b"weights"


def test_the_artifact_interface_stores_uploads_and_serves_no_data(storage):
    study = create(storage)
    store = artifacts.ArtifactStore(study.database, study.key)
    store.write("upload", io.BytesIO(content := os.urandom(9_000_000)))
    assert store.open_reader("upload").read() == content
    store.remove("upload")
    study.save_data(b"rows")
    for name in ("upload", rows_of("s", storage, schema.artifacts)[0].artifact):
        with pytest.raises(optuna.artifacts.exceptions.ArtifactNotFound):
            store.open_reader(name)


def test_a_silent_workers_trial_is_handed_on_and_its_late_result_dropped(storage):
    silent, other = Presence(study := create(storage)), Presence(study)
    first = claim(silent, 1, proposal(1))
    first.save_checkpoint(b"halfway")
    assert claim(other, 1) == "busy"
    change(study, schema.workers.update().where(schema.workers.c.worker == silent.worker).values(heartbeat=0))
    second = claim(other, 1)
    assert (second.trial.number, second.checkpoint()) == (0, b"halfway")
    with pytest.raises(LeaseLost):
        first.finish(TrialState.COMPLETE, 1.0, {})
    second.finish(TrialState.COMPLETE, 2.0, {})
    assert assert_whole("s", storage, 1)[0].value == 2.0


def test_a_dead_process_on_this_machine_is_not_waited_for_and_a_deadly_trial_is_given_up(storage):
    study = create(storage)
    (ended := subprocess.Popen([sys.executable, "-c", ""])).wait()
    for _ in range(leases.MAX_DEATHS):
        assert claim(Presence(study), 1, proposal(1)).trial.number == 0
        change(study, schema.workers.update().values(pid=ended.pid))
    assert claim(Presence(study), 1, proposal(2), 1).trial.number == 1
    assert study.trials()[0].state == TrialState.FAIL


def test_after_an_outage_nobody_is_taken_for_dead_at_once(storage):
    first, second = Presence(study := create(storage)), Presence(study)
    claim(first, 1, proposal(1))
    change(study, schema.workers.update().values(heartbeat=0))
    second._last_beat = time.time() - 100
    assert claim(second, 1) == "busy"


def test_a_failure_in_the_middle_of_finishing_stores_nothing(storage):
    lease = claim(Presence(study := create(storage)), 1, proposal(1))
    with pytest.raises(TypeError):
        lease.finish(TrialState.COMPLETE, 1.0, {}, Model(1.0, 1, b"model", None))
    assert (study.trials()[0].state, study.kept_models()) == (TrialState.RUNNING, [])


def test_only_candidates_the_pareto_front_and_the_results_members_are_kept(storage):
    presence = Presence(study := create(storage))
    for loss, parameters in ((9.0, 5), (8.0, 100), (8.5, 100)):
        complete(presence, loss, parameters)
    assert study.save_result(result_of(1, 3))
    for index in range(artifacts.CANDIDATES):
        complete(presence, 1 + index / 100)
    assert {model.number for model in study.kept_models()} == {0, 1, *range(3, 3 + artifacts.CANDIDATES)}
    assert not study.optuna_study().trials[2].system_attrs
    assert not study.save_result(result_of(2, 20))


def test_an_older_result_never_replaces_a_newer_one(storage):
    presence = Presence(study := create(storage))
    complete(presence, 2.0)
    complete(presence, 1.0)
    study.save_result(result_of(1, 2))
    study.save_result(result_of(0, 1))
    assert study.result() == result_of(1, 2)


def test_a_copy_there_and_back_is_whole(tmp_path, postgres):
    urls = [f"sqlite:///{tmp_path}/a.db", postgres.new_database(), f"sqlite:///{tmp_path}/b.db"]
    presence = Presence(original := create(urls[0]))
    complete(presence, 1.0)
    original.save_result(result_of(0, 1))
    claim(presence, None, proposal(7), 1).save_checkpoint(b"halfway")
    create(urls[1], "other")
    for source, destination in itertools.pairwise(urls):
        with opened("s", source) as study:
            catalogue.copy_study(study, Database.open(parse_address(destination), create=True), "s")
    with opened("s", urls[2]) as copy:
        assert (copy.definition, copy.result()) == (original.definition, original.result())
        assert (copy.trials()[0], copy.artifact("model", 0)) == (original.trials()[0], b"model")
        assert claim(Presence(copy), None).checkpoint() == b"halfway"
        with pytest.raises(InputError, match="already has"):
            catalogue.copy_study(original, copy.database, "s")


def test_a_copy_that_fails_leaves_nothing(storage, tmp_path):
    complete(Presence(study := create(f"sqlite:///{tmp_path}/source.db")), 1.0)
    destination = create(storage, "other").database
    destination.write("", lambda connection: connection.exec_driver_sql("ALTER TABLE automl_parts RENAME TO moved"))
    with pytest.raises(Exception, match="automl_parts"):
        catalogue.copy_study(study, destination, "s")
    assert [listed.name for listed in catalogue.list_studies(destination)] == ["other"]


def test_delete_waits_for_workers_and_leaves_other_studies_alone(storage):
    study = create(storage)
    foreign = optuna.create_study(study_name="theirs", storage=study.database.storage)
    foreign.optimize(lambda trial: trial.suggest_float("x", 1, 2), 2)
    with Presence(study) as presence:
        complete(presence, 1.0)
        with pytest.raises(InputError, match="Stop them first"):
            catalogue.delete_study(study)
    catalogue.delete_study(study)
    assert not any(study.database.read(lambda c, t=table: c.execute(t.select()).all()) for table in schema.BY_STUDY)
    (listed,) = catalogue.list_studies(study.database)
    assert (listed.name, listed.metric, listed.best) == ("theirs", None, foreign.best_value)
    with pytest.raises(InputError, match="Another program"):
        create(storage, "theirs")


def test_newer_formats_are_refused_by_name(storage):
    study = create(storage)
    change(study, schema.studies.update().values(definition=json.dumps({"format": 99})))
    with pytest.raises(InputError, match="study definition has format version 99"):
        catalogue.get_study(study.database, "s")
    change(study, schema.version.update().values(version=7))
    with pytest.raises(InputError, match="database has format version 7"):
        Database.open(parse_address(storage))


def test_a_write_outlasts_an_outage_up_to_the_limit(postgres):
    lease = claim(Presence(study := create(postgres.new_database())), 1, proposal(1))
    postgres.control("crash")
    with ThreadPoolExecutor(1) as thread:
        try:
            study.database.patience = 0.3
            with pytest.raises(StorageUnavailable, match="run the same command again") as caught:
                study.trials()
            study.database.patience = 100
            finishing = thread.submit(lease.finish, TrialState.COMPLETE, 1.0, {})
        finally:
            postgres.control("start")
        finishing.result()
    assert study.trials()[0].value == 1.0
    assert postgres.password not in str(caught.value) + study.database.storage.url + repr(study.database.address)


@pytest.mark.parametrize(
    "url",
    [
        "postgres://me:hunter2@127.0.0.1:1/db",
        "postgresql+psycopg2://me:a@hunter2@127.0.0.1:1/db",
        "postgresql://me:{hunter2}/#?x@127.0.0.1:1/db",
        "postgresql://127.0.0.1:1/db?password=hunter2@x",
        "postgresql://me:hunter2/db",
        "mysql://me:hunter2@127.0.0.1:1/db",
        "me:hunter2@127.0.0.1:1/db",
    ],
)
def test_no_error_shows_the_password(url):
    with pytest.raises(InputError) as caught:
        Database.open(parse_address(url))
    assert "hunter2" not in str(caught.value)
