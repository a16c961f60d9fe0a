"""The end of a run that was split by time: score the final model, then train its members again on all rows."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import Any

from automl.data.dataset import AllRows
from automl.errors import AutoMLError
from automl.final.finish import next_result, or_empty
from automl.final.retrain import RefitBudget, refitted_member, stored_drafts, stored_refits
from automl.machine import Slot, usable_cores
from automl.predictor.guidance.fit import refitted
from automl.search.job import Job
from automl.spec.result import Refit, Result
from automl.store.study import StoredStudy
from automl.store.work.leases import MAX_DEATHS
from automl.workers.child import Child, Killed, on_study
from automl.workers.kills import Kills
from automl.workers.order import Order

Work = Callable[[StoredStudy], Any]


@dataclass(frozen=True)
class InChildren:
    """For the supervisor. Every step that uses TensorFlow is a child's, so that the next can still be forked."""

    job: Job
    slots: list[Slot]
    told_to_stop: Callable[[], bool]

    @property
    def at_once(self) -> int:
        return len(self.slots)

    def run(self, work: Work) -> Any:
        """On the whole machine, and even after a stop."""
        return InChildren(self.job, [Slot(usable_cores(), self.slots[0].gpu)], lambda: False).run_all({0: work})[0]

    def run_all(self, work: Mapping[int, Work]) -> dict[int, Any]:
        """The outcome of each piece that was done before the stop."""
        waiting, free, kills = list(work), list(self.slots), {key: Kills() for key in work}
        running: dict[int, tuple[Child, Slot]] = {}
        outcomes: dict[int, Any] = {}
        try:
            while (waiting or running) and not self.told_to_stop():
                while waiting and free:
                    key, slot = waiting.pop(0), free.pop()
                    running[key] = Child(self.job.address, on_study(self.job, work[key]), *slot), slot
                ended = wait([child.pipe for child, _ in running.values()], 0.1)
                for key in [key for key, (child, _) in running.items() if child.pipe in ended]:
                    child, slot = running.pop(key)
                    free.append(slot)
                    try:
                        outcomes[key] = child.outcome()
                    except Killed:
                        kills[key].add(len(outcomes))
                        waiting.append(key)
                if any(each.at(len(outcomes)) >= MAX_DEATHS for each in kills.values()):
                    raise AutoMLError("Training on all rows keeps being killed, most likely for lack of memory.")
        finally:
            for child, _ in running.values():
                child.end()
        return outcomes


@dataclass(frozen=True)
class InThisProcess:
    """For a standing worker, which has one slot, and whose heartbeat would not survive a fork."""

    study: StoredStudy
    told_to_stop: Callable[[], bool]
    at_once = 1

    def run(self, work: Work) -> Any:
        return work(self.study)

    def run_all(self, work: Mapping[int, Work]) -> dict[int, Any]:
        return {key: piece(self.study) for key, piece in work.items() if not self.told_to_stop()}


def finish_and_refit(order: Order, all_rows: AllRows, runner: InChildren | InThisProcess) -> None:
    job, rows = order.job, all_rows.dataset
    refit = Refit(encoding=all_rows.encoding, target=rows.target, rows=len(rows.answers))
    growth = refit.rows / job.data.rows_per_epoch

    def choose(study: StoredStudy) -> tuple[Result | None, dict[int, bytes]]:
        in_use = stored_refits(study, refit)
        ready = stored_drafts(study, refit) | in_use
        until_timeout = job.seconds_left() + order.refit_seconds
        seconds = max(until_timeout, order.refit_seconds / 2)  # a late search must not cost the model its members
        budget = RefitBudget(study, rows.shape, growth, seconds, runner.at_once, set(ready))
        result = next_result(study, job.data, order.test, budget.fits, refits=True)
        if result and not in_use:  # an earlier model that has learned from all rows is better than this one half done
            study.save_result(result)
        return result, ready

    while True:
        result, ready = runner.run(choose)
        if result is None:
            return
        numbers = [member.trial for member in result.blend.members]
        train = functools.partial(refitted_member, refit=refit, data=rows, code=job.code)
        work = {number: functools.partial(train, number=number) for number in numbers if number not in ready}
        models = {**ready, **runner.run_all(work)}
        if not models.keys() >= set(numbers):
            return
        guidance = or_empty(functools.partial(refitted, result.guidance, job.data.target, rows, refit.encoding))
        result = result.replace(refit=refit, guidance=guidance)
        with job.opened() as study:
            if study.save_result(result, {number: models[number] for number in numbers}):
                return
