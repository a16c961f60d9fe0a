"""What the launcher asks of the supervisor."""

from dataclasses import dataclass

from automl.data.dataset import AllRows, TestSet
from automl.search.job import Job


@dataclass(frozen=True)
class Order:
    job: Job
    test: TestSet
    trains: bool  # False only stores the final model
    workers: int | None  # None is as many as the machine holds
    cluster: str | None
    all_rows: AllRows | None  # that the final model learns from once it is scored
    refit_seconds: float  # for that, after the job's deadline
