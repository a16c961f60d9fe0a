"""Standing workers that keep being killed while they store a final model."""

import os
import signal
from pathlib import Path

import pytest

from automl.machine import Slot
from automl.spec.settings import Budget
from automl.store.work import queue
from automl.store.work.leases import MAX_DEATHS
from automl.store.work.status import status_of
from automl.workers.order import Standby
from automl.workers.standing import crew
from tests.store.studies import create


@pytest.mark.parametrize("ready_in_turn", [0, 5])
def test_a_study_fails_after_twelve_kills_without_a_new_member(ready_in_turn, monkeypatch):
    def killed_turn(study, entry, on_training):
        turns.write_text(turns.read_text() + "x")
        if len(turns.read_text()) == ready_in_turn:
            study.save_draft(0, b"member")
        os.kill(os.getpid(), signal.SIGKILL)

    (turns := Path("turns")).touch()
    monkeypatch.setattr(crew, "take_turn", killed_turn)
    queue.submit(study := create("sqlite:///s.db"), Budget(trials=1), None, is_new_budget=True)
    queue.end_training(study, queue.entry_of(study).ticket)

    def has_ended():
        try:
            return status_of(study).has_ended
        finally:
            study.database.close()  # no connection survives a fork

    crew.stand_by(Standby(study.database.address, study.database.timing, 1), [Slot(1, None)], has_ended)
    assert "keeps being killed" in status_of(study).cause
    assert len(turns.read_text()) == ready_in_turn + MAX_DEATHS
