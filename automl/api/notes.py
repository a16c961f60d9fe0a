"""In Python, what a run has to say goes to the logger `automl`."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import optuna

    from automl.spec.definition import Definition
    from automl.study.asking.request import Request

log = logging.getLogger("automl")


class Logging:
    def understood(self, request: Request, definition: Definition, notes: Sequence[str]) -> None:
        rule = definition.data.split
        if rule.reason:
            log.log(logging.WARNING if rule.group or rule.time else logging.INFO, "%s", rule.reason)
        for name, reason in definition.data.dropped.items():
            log.info("Dropped the column %r: %s.", name, reason)
        for note in notes:
            self.note(note)

    def progress(self, trials: Sequence[optuna.trial.FrozenTrial], seconds: float) -> None:
        """Trials are in the database; a library does not print them."""

    @contextlib.contextmanager
    def filling(self, kind: str) -> Iterator[None]:
        log.info("Preparing the data, once for all runs.")
        yield

    def filled(self, done: int, total: int) -> None:
        """Nor does it draw a bar."""

    def note(self, message: str) -> None:
        log.warning("%s", message)
