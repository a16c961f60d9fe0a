"""A worker's loop."""

from optuna.trial import TrialState

from automl.search.job import Job
from automl.store.catalogue import create_study
from automl.store.database import Database
from automl.store.work.presence import Presence
from automl.study.asking.options import Options
from automl.study.asking.request import resolve
from automl.study.defining import define
from automl.study.loading import load_data
from automl.workers.worker import work

TINY = {"depth": 1, "width": 8, "epochs": 4}


def test_a_worker_whose_memory_has_grown_retires_between_trials():
    request = resolve("digits", Options(space=TINY))
    data = load_data(request)
    study = create_study(Database.open(request.address, create=True), "s", define(request, data), {}, request.run)
    job = Job(request.address, "s", study.database.timing, data.dataset, 3, None, None, 0)
    presence = Presence(study)
    assert not work(job, presence, lambda: False, max_growth=-1)
    assert [trial.state for trial in study.trials()] == [TrialState.COMPLETE]
    assert work(job, presence, lambda: False)
    assert len(study.trials()) == 3
