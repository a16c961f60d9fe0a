"""Show a run as it goes: a live line on a terminal, and plain lines in a pipe."""

import contextlib
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from optuna.trial import FrozenTrial, TrialState
from rich import progress
from rich.console import Console

from automl.cli import describe
from automl.cli.output import note, plain, say
from automl.search.mirror import ranked
from automl.spec.definition import Definition
from automl.spec.result import number
from automl.spec.settings import Budget
from automl.store.records import Effort, Record, own_trials
from automl.store.study import StoredStudy
from automl.store.work.status import Status
from automl.study.asking.request import Request
from automl.study.running.following import follow
from automl.study.summary import STATES

_FILLING = {"images": "Decoding the images", "encoder": "Fetching an encoder", "vectors": "Running the encoder"}


class Progress:
    def __init__(self, stored: StoredStudy | None, budget: Budget, is_submitting: bool = False) -> None:
        self.budget, self._is_submitting = budget, is_submitting
        self._metric = stored.definition.metric if stored else ""
        earlier = stored.trials() if stored else []
        self._shown = {trial.number for trial in earlier if trial.state.is_finished()}
        self.saw_training = False
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = progress.BarColumn(20), progress.TextColumn("{task.description}", markup=False)
        self._bar = progress.Progress(
            progress.SpinnerColumn(), *columns, console=self._console, transient=True, redirect_stdout=False
        )
        self._task = self._bar.add_task("Reading the data", total=None)
        self._filling = progress.TaskID(-1)
        self._filled_kinds: set[str] = set()

    def __enter__(self) -> Progress:
        if sys.stderr.isatty():
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def _stop(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def understood(self, request: Request, definition: Definition, notes: Sequence[str]) -> None:
        self._metric = definition.metric
        text = describe.understanding(request, definition, notes, self._is_submitting)
        if request.options.dry_run:
            self._stop()
            say(text)
        else:
            self.note(text)

    @contextlib.contextmanager
    def filling(self, kind: str) -> Iterator[None]:
        text = f"{_FILLING.get(kind, 'Fetching and preparing the data')}, once for all runs"
        if not self._bar.live.is_started and kind not in self._filled_kinds:
            self._filled_kinds.add(kind)
            counts = kind == "vectors" and not self._is_submitting
            note(f"{text}. This {'counts' if counts else 'does not count'} toward the timeout.")
        self._filling = self._bar.add_task(text, total=None)
        try:
            yield
        finally:
            self._bar.remove_task(self._filling)

    def filled(self, done: int, total: int) -> None:
        if self._filling in self._bar.task_ids and total:
            self._bar.update(self._filling, completed=done, total=total)

    def note(self, message: str) -> None:
        if self._bar.live.is_started:
            self._console.print(plain(message))
        else:
            note(message)

    def progress(self, trials: Sequence[FrozenTrial], elapsed: float) -> None:
        best = ranked(trials, self._metric)[:1]
        for trial in trials:
            if trial.number not in self._shown and trial.state != TrialState.WAITING and own_trials([trial]):
                self.saw_training = True
            if trial.state.is_finished() and trial.number not in self._shown:
                self._shown.add(trial.number)
                self.note(self._line(trial) + ("  best so far" if trial in best else ""))

        states = Counter(trial.state for trial in trials)
        budget = self.budget
        done = states[TrialState.COMPLETE] + states[TrialState.PRUNED]
        shares = [used / limit for used, limit in ((done, budget.trials), (elapsed, budget.timeout)) if limit]
        text = f"{elapsed:.0f} s, {done} trials done, {states[TrialState.RUNNING]} running"
        if best:
            text += f", best {self._metric} {number(best[0].value)}"
        self._bar.update(
            self._task, description=text, total=1 if shares else None, completed=min(0.999, max(shares or [0]))
        )

    def _line(self, trial: FrozenTrial) -> str:
        record, start = Record.of(trial), f"trial {trial.number:<3} {STATES[trial.state]:<9}"
        if trial.state == TrialState.FAIL:
            return start + (record.error or "").strip().replace("\n", " ")[:300]
        outcome = "diverged" if record.diverged else f"{self._metric} {number(trial.value)}"
        effort = record.effort or Effort(0, 0, 0)
        epochs = f"{effort.epochs_trained}/{trial.params.get('epochs')} epochs"
        return f"{start}{outcome:<17} {effort.seconds:5.1f} s  {epochs:<15} {record.architecture or ''}"


def watch(study: StoredStudy) -> None:
    """Show a study that others train, until it has ended."""
    state = ""

    def show(status: Status) -> None:
        nonlocal state
        if status.state != state and not status.has_ended:
            shown.note(f"{study.name!r} is {status.state}.")
        state, shown.budget = status.state, status.budget
        shown.progress(study.trials(), status.seconds or 0)

    with Progress(study, Budget()) as shown:
        follow(study, show)
