"""A study's way through the queue, with workers that train nothing."""

import getpass

import pytest

from automl.spec.settings import Budget
from automl.store import catalogue, schema
from automl.store.work import queue, status
from automl.store.work.presence import Crowded, Presence
from automl.store.work.status import status_of
from tests.store.studies import change, create

MINUTE = Budget(timeout=60)


def submitted(storage, name="s"):
    queue.submit(study := create(storage, name), MINUTE, None, is_new_budget=True)
    return study


def let_pass(study, seconds):
    change(study, schema.queue.update().values(touched=schema.queue.c.touched - seconds))


def test_a_study_is_done_only_once_its_final_model_is_stored(storage):
    study = submitted(storage)
    assert (status_of(study).state, status_of(study).owner) == ("queued", getpass.getuser())
    ticket = queue.entry_of(study).ticket
    with Presence(study), Presence(study):
        assert (status_of(study).state, status_of(study).workers) == ("running", 2)
        queue.end_training(study, ticket)
    assert status_of(study).state == "running", "a worker is about to store the model"
    let_pass(study, 100)
    assert status_of(study).state == "queued"
    queue.end_finishing(study, ticket)
    assert (status_of(study).state, status.waiting(study.database)) == ("done", [])


def test_time_counts_once_however_many_train_and_not_while_none_does(storage):
    study = submitted(storage)
    let_pass(study, 500)
    with Presence(study):
        let_pass(study, 4)
        with Presence(study):
            let_pass(study, 4)
    let_pass(study, 500)
    with Presence(study, "finishes"):
        let_pass(study, 4)
    assert 8 <= status_of(study).seconds < 12


def test_an_outage_costs_at_most_two_heartbeats(storage):
    with Presence(study := submitted(storage)):
        let_pass(study, 500)
    assert status_of(study).seconds < 3 * study.database.timing.heartbeat


def test_submitting_again_goes_on_with_the_time_left_unless_it_brings_a_budget(storage):
    study = submitted(storage)
    change(study, schema.queue.update().values(seconds=45))
    status.ask_to_stop(study)
    assert (status_of(study).state, status.waiting(study.database)) == ("stopped", [])
    queue.submit(study, MINUTE, None, is_new_budget=False)
    assert (status_of(study).state, status_of(study).seconds) == ("queued", 45)
    queue.submit(study, Budget(trials=9), None, is_new_budget=True)
    assert (status_of(study).budget, status_of(study).seconds) == (Budget(trials=9), 0)


def test_a_worker_on_the_old_budget_cannot_end_the_new_one(storage):
    old = queue.entry_of(study := submitted(storage))
    queue.submit(study, Budget(trials=9), None, is_new_budget=True)
    queue.end_training(study, old.ticket, "a failure")
    queue.end_finishing(study, old.ticket, "another")
    assert (status_of(study).state, status_of(study).cause) == ("queued", None)


def test_a_stopped_or_failed_study_still_gets_its_final_model_and_keeps_the_first_cause(storage):
    stopped, failed = submitted(storage, "stopped"), submitted(storage, "failed")
    with Presence(stopped):
        status.ask_to_stop(stopped)
    queue.end_training(failed, ticket := queue.entry_of(failed).ticket, "first")
    assert [study.entry.owes_model for study in status.waiting(failed.database)] == [True, True]
    queue.end_finishing(failed, ticket, "second")
    assert (status_of(failed).state, status_of(failed).cause) == ("failed", "first")


def test_a_command_joins_a_submitted_study_without_changing_or_ending_it(storage):
    queue.start(study := submitted(storage), Budget(trials=3))
    queue.end_command(study, None)
    assert (status_of(study).state, status_of(study).budget) == ("queued", MINUTE)


def test_standing_workers_leave_a_command_s_study_and_a_copy_alone(storage):
    queue.start(study := create(storage), MINUTE)
    catalogue.copy_study(submitted("sqlite:///other.db"), study.database, "copy")
    assert status.waiting(study.database) == []
    assert [each.status.state for each in catalogue.list_studies(study.database)] == ["stopped", "stopped"]


def test_no_more_come_in_than_a_study_allows(storage):
    with Presence(study := submitted(storage), most=1), Presence(study, "finishes", most=1):
        with pytest.raises(Crowded), Presence(study, most=1):
            pass
        assert status_of(study).workers == 2
