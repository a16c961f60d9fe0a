"""What the launcher asks of the supervisor."""

from dataclasses import dataclass

from automl.data.dataset import TestSet
from automl.search.job import Job


@dataclass(frozen=True)
class Order:
    job: Job
    test: TestSet
    workers: int  # 0 only stores the final model
    cluster: str | None
