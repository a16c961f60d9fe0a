"""No trial is lost or counted twice, on SQLite and on Postgres."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import optuna
import pytest
from optuna.trial import TrialState

from automl.store import artifacts, schema
from automl.store.records import SAMPLED, Effort, Origin, Record, Source
from automl.store.work import leases
from automl.store.work.leases import LeaseLost, Model, claim
from automl.store.work.presence import Presence
from tests.store.studies import change, create, proposal
from tests.support import assert_whole, rows_of, wait_for

HELD_LOCKS = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%%'"
AWAITED_LOCKS = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


def test_sixteen_first_starts_share_one_study_and_spend_exactly_its_budget(storage):
    def work(_):
        study = create(storage)
        with Presence(study) as presence:
            while (lease := claim(presence, 40, proposal(seen := len(study.trials())), seen)) not in ("spent", "busy"):
                if lease != "open":
                    lease.finish(TrialState.COMPLETE, 1.0, Record())
        study.database.close()

    with ThreadPoolExecutor(16) as threads:
        list(threads.map(work, range(16)))
    assert_whole("s", storage, 40)


def test_stock_optuna_reads_what_we_wrote_and_we_read_the_same(storage):
    with Presence(study := create(storage)) as presence:
        lease = claim(presence, None, proposal(3))
        lease.report(10, 0.5, {"completed_rung_0": 0.5})
        lease.finish(TrialState.COMPLETE, 0.25, Record(effort=Effort(2, 3, 1)), Model(0.25, 9, b"weights", b""))
    (trial,) = study.optuna_study().trials
    assert (trial.params, trial.value, trial.intermediate_values) == ({"depth": 3}, 0.25, {10: 0.5})
    assert study.trials() == [trial]
    assert Record.of(trial) == Record(effort=Effort(2, 3, 1))
    (listed,) = optuna.artifacts.get_all_artifact_meta(trial, storage=study.database.storage)
    assert artifacts.ArtifactStore(study.database).open_reader(listed.artifact_id).read() == b"weights"


def test_a_silent_workers_trial_is_handed_on_and_its_late_result_dropped(storage):
    silent, other = Presence(study := create(storage)), Presence(study)
    first = claim(silent, 1, proposal(1))
    first.save_checkpoint(b"halfway")
    assert claim(other, 1) == "busy"
    change(study, schema.workers.update().where(schema.workers.c.worker == silent.worker).values(heartbeat=0))
    second = claim(other, 1)
    assert (second.trial.number, second.checkpoint()) == (0, b"halfway")
    with pytest.raises(LeaseLost):
        first.finish(TrialState.COMPLETE, 1.0, Record())
    second.finish(TrialState.COMPLETE, 2.0, Record())
    assert assert_whole("s", storage, 1)[0].value == 2.0


def test_a_dead_process_on_this_machine_is_not_waited_for_and_a_deadly_trial_is_given_up(storage):
    study = create(storage)
    (ended := subprocess.Popen([sys.executable, "-c", ""])).wait()
    claim(Presence(study), 1, proposal(1))
    for _ in range(leases.MAX_DEATHS - 1):
        change(study, schema.workers.update().values(pid=ended.pid))
        assert claim(Presence(study), 1).trial.number == 0
    change(study, schema.workers.update().values(pid=ended.pid))
    assert claim(Presence(study), 1) == "open"
    assert study.trials()[0].state == TrialState.FAIL


def test_a_worker_beats_reports_and_finishes_while_another_holds_the_lock_of_the_study(postgres, monkeypatch):
    monkeypatch.setenv("AUTOML_GRACE_SECONDS", "2")
    storage = postgres.new_database()
    with Presence(study := create(storage)) as presence:
        lease = claim(presence, 1, proposal(1))
        with study.database.transaction(study.name):
            (before,) = rows_of("s", storage, schema.workers)
            lease.report(10, 0.5, {})
            lease.save_checkpoint(b"halfway")
            lease.finish(TrialState.COMPLETE, 1.0, Record(), Model(1.0, 1, b"model", b"validation"))
            wait_for(lambda: rows_of("s", storage, schema.workers)[0].heartbeat > before.heartbeat)
            assert study.read(lambda connection: connection.exec_driver_sql(HELD_LOCKS).scalar())
    assert_whole("s", storage, 1)


def test_a_silent_worker_that_finishes_while_it_is_taken_for_dead_keeps_its_result(postgres):
    storage = postgres.new_database()
    lease = claim(Presence(study := create(storage)), 1, proposal(1))
    change(study, schema.workers.update().values(heartbeat=0))
    with ThreadPoolExecutor(1) as threads:
        with study.database.transaction(lease.token) as connection:
            leases._locked(study, connection, 0)
            leases._finish(study, connection, 0, TrialState.COMPLETE, 1.0, Record())
            other = threads.submit(claim, Presence(study), 1)
            wait_for(lambda: study.read(lambda connection: connection.exec_driver_sql(AWAITED_LOCKS).scalar()))
        assert other.result() == "spent"
    assert_whole("s", storage, 1)


@pytest.mark.parametrize(("origin", "depth"), [(SAMPLED, 1), (Origin(Source.RECIPE, 1), 2)])
def test_a_proposal_that_another_worker_made_first_is_turned_down(storage, origin, depth):
    presence = Presence(create(storage))
    claim(presence, None, replace(proposal(1), record=Record(Origin(Source.RECIPE, 1))))
    assert claim(presence, None, replace(proposal(depth), record=Record(origin))) == "open"
    assert claim(presence, None, replace(proposal(3), record=Record(Origin(Source.RECIPE, 2)))).trial.number == 1


def test_a_dead_workers_trial_that_a_user_has_failed_holds_no_place_in_the_budget(storage):
    claim(Presence(study := create(storage)), 1, proposal(1)).save_checkpoint(b"halfway")
    change(study, schema.workers.delete())
    study.optuna_study().tell(0, state=TrialState.FAIL)
    presence = Presence(study)
    assert claim(presence, 1) == "open"
    claim(presence, 1, proposal(2), 1).finish(TrialState.COMPLETE, 1.0, Record())
    assert_whole("s", storage, 1, failed=1)


def test_after_an_outage_nobody_is_taken_for_dead_at_once(storage):
    first, second = Presence(study := create(storage)), Presence(study)
    claim(first, 1, proposal(1))
    change(study, schema.workers.update().values(heartbeat=0))
    second._last_beat = time.time() - 100
    assert claim(second, 1) == "busy"


def test_a_failure_in_the_middle_of_finishing_stores_nothing(storage):
    lease = claim(Presence(study := create(storage)), 1, proposal(1))
    with pytest.raises(TypeError):
        lease.finish(TrialState.COMPLETE, 1.0, Record(), Model(1.0, 1, b"model", None))
    assert (study.trials()[0].state, study.kept_models()) == (TrialState.RUNNING, [])


def test_a_trial_that_a_user_asked_for_is_not_waited_for_and_ours_is_taken_back(storage):
    presence = Presence(study := create(storage))
    interrupted = claim(presence, 2, proposal(1))
    interrupted.save_checkpoint(b"halfway")
    interrupted.release()
    assert [study.optuna_study().ask().number for _ in range(2)] == [0, 1]
    assert claim(presence, 2).checkpoint() == b"halfway"
    assert claim(presence, 2, proposal(2), 2).trial.number == 2
