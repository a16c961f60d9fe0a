"""What the launcher asks of the supervisor: to run one study, or to stand by for the queue."""

import math
from dataclasses import dataclass

from automl.data.dataset import AllRows, Prepared, TestSet
from automl.search.job import Job
from automl.spec.settings import Budget
from automl.store.address import Address
from automl.store.study import StoredStudy
from automl.store.timing import Timing

_REFIT_SHARE = 0.25  # of the timeout, to train the final model again on all rows
_REFIT_TRIAL_SHARE = 0.6  # of that, for one trial, which then has half as many rows again


@dataclass(frozen=True)
class Order:
    job: Job
    test: TestSet
    all_rows: AllRows | None  # that the final model learns from once it is scored
    refit_seconds: float  # for that, after the job's deadline
    trains: bool = True  # False only stores the final model
    workers: int | None = None  # None is as many as the machine holds
    cluster: str | None = None

    @property
    def address(self) -> Address:
        return self.job.address


@dataclass(frozen=True)
class Standby:
    address: Address
    timing: Timing
    workers: int | None


def order_for(study: StoredStudy, prepared: Prepared, budget: Budget, began: float, earlier_trials: int) -> Order:
    """The budget's time runs from `began`."""
    timeout, all_rows = budget.timeout, prepared.all_rows
    refit_seconds = _REFIT_SHARE * timeout if timeout and all_rows else 0
    job = Job(
        address=study.database.address,
        name=study.name,
        timing=study.database.timing,
        data=prepared.dataset,
        trials=budget.trials,
        deadline=timeout and began + timeout - refit_seconds,
        seconds=timeout and max(1.0, timeout - refit_seconds),
        earlier_trials=earlier_trials,
        refit_shape=all_rows.dataset.shape if all_rows else None,
        longest_trial=refit_seconds * _REFIT_TRIAL_SHARE if refit_seconds else math.inf,
    )
    return Order(job, prepared.test, all_rows, refit_seconds)
