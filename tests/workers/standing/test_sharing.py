"""How workers share themselves between studies."""

from collections import Counter

import pytest

from automl.store.work.queue import Entry
from automl.store.work.status import Waiting
from automl.workers.standing.sharing import TURN_SECONDS, neediest, should_give_way


def study(name, training=0, **terms):
    entry = Entry(name, name, "owner", "submitted", None, None, 0)._replace(**terms)
    return Waiting(entry, +Counter(trains=training))


def test_a_free_worker_finishes_a_study_or_else_takes_the_one_with_the_fewest_or_the_longest_wait():
    studies = [
        study("ended", stage="done", owes_model=True, touched=9),
        study("old", touched=1),
        study("new", touched=2),
    ]
    studies.append(study("busy", 1))
    assert [neediest(studies[start:][::-1]).entry.study for start in range(4)] == ["ended", "old", "new", "busy"]


def test_a_study_gets_no_more_workers_than_it_allows_or_has_trials_and_is_finished_after_the_last_has_left():
    assert neediest([study("a", 2, workers=2), study("b", 1, trials=1), study("c", 1, owes_model=True)]) is None


@pytest.mark.parametrize(("here", "there", "moves"), [(1, 0, True), (2, 1, False), (3, 1, True), (2, 2, False)])
def test_after_a_turn_a_worker_moves_to_a_study_that_has_none_or_two_fewer(here, there, moves):
    assert should_give_way(study("a", here), TURN_SECONDS, study("b", there)) == moves
    assert not should_give_way(study("a", here), TURN_SECONDS - 1, study("b", there))
