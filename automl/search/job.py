"""All that a worker needs. It travels through a pipe or Dask, and never on a command line."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from automl.data.dataset import Dataset
from automl.search.user_code import UserCode
from automl.spec.own import Own
from automl.spec.recipe import Shape
from automl.store.address import Address
from automl.store.catalogue import get_study
from automl.store.database import Database
from automl.store.study import StoredStudy
from automl.store.timing import Timing


@dataclass(frozen=True)
class Job:
    address: Address
    name: str
    timing: Timing
    data: Dataset = field(repr=False)
    trials: int | None
    deadline: float | None  # for training, on the clock of `time.time`
    seconds: float | None  # that the command has for its search
    earlier_trials: int  # how many the study had when the command began
    code: UserCode | None = None
    own: Own = field(default_factory=Own)
    tensorboard: str | None = None
    refit_shape: Shape | None = None  # of all rows, which can hold more categories
    longest_trial: float = math.inf  # seconds, so that it can be trained again at the end

    def seconds_left(self) -> float:
        return float("inf") if self.deadline is None else self.deadline - time.time()

    @contextlib.contextmanager
    def opened(self, is_stopping: Callable[[], bool] = lambda: False) -> Iterator[StoredStudy]:
        with contextlib.closing(Database(self.address, self.timing, is_stopping)) as database:
            study = get_study(database, self.name)
            study.definition = study.definition.given(self.own)
            yield study
