"""Keep this machine's slots busy with submitted studies. Every turn is a new process, so memory stays level."""

import contextlib
import ctypes
import functools
import multiprocessing
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import wait

from automl.errors import AutoMLError, StorageUnavailable, counted
from automl.machine import Slot
from automl.store.catalogue import study_by_key
from automl.store.database import Database
from automl.store.work import queue, status
from automl.store.work.leases import MAX_DEATHS
from automl.store.work.status import Waiting
from automl.workers.child import STOP_SECONDS, Child, Killed, end_all, stop
from automl.workers.kills import Kills
from automl.workers.order import Standby
from automl.workers.standing import sharing
from automl.workers.standing.turn import fail, say, take_turn

_POLL_SECONDS = 1.0
_SETTLE_SECONDS = 0.25  # for a new worker to show in the database, before the next one chooses
_SHUN_SECONDS = 10  # for which a study is left alone after an error that is not its own


@dataclass
class _Turn:
    entry: queue.Entry
    drafts: int  # members of the final model that were ready at its start
    slot: Slot
    child: Child
    began_training: ctypes.c_double  # which the child sets once it has its data, on the clock of `time.monotonic`
    asked_to_leave: float | None = None

    @property
    def is_finishing(self) -> bool:
        return self.entry.owes_model

    @property
    def seconds_trained(self) -> float:
        return time.monotonic() - self.began_training.value if self.began_training.value else 0.0

    @property
    def is_settled(self) -> bool:
        """Whether the database shows it where it will stay."""
        return not self.asked_to_leave and time.monotonic() - self.child.started > _POLL_SECONDS

    def ask_to_leave(self) -> None:
        self.asked_to_leave = self.asked_to_leave or time.monotonic()
        self.child.ask_to_stop()


def stand_by(order: Standby, slots: list[Slot], told_to_stop: Callable[[], bool]) -> None:
    crew = _Crew(order, slots)
    say(f"Standing by for studies in {order.address}, with {counted(len(slots), 'worker', 'workers')}.")
    try:
        while not told_to_stop():
            has_started = crew.assign()
            crew.collect(_SETTLE_SECONDS if has_started else _POLL_SECONDS)
    finally:
        end_all([turn.child for turn in crew.turns])


class _Crew:
    def __init__(self, order: Standby, slots: list[Slot]) -> None:
        self.turns: list[_Turn] = []
        self._order, self._free = order, list(slots)
        self._database = Database(order.address, order.timing).impatient()  # the next look follows soon
        self._is_away = False
        self._kills = defaultdict[str, Kills](Kills)  # by ticket. Only those outside trials: a lease counts its own
        self._shunned: dict[str, float] = {}  # until when

    def assign(self) -> bool:
        """Start a turn, or end those that should make room. True when one has started."""
        studies = self._look()
        if studies is None:
            return False
        self._shunned = {ticket: until for ticket, until in self._shunned.items() if until > time.monotonic()}
        wanted = sharing.neediest([study for study in studies if study.entry.ticket not in self._shunned])
        by_ticket = {study.entry.ticket: study for study in studies}
        training = [turn for turn in self.turns if not turn.is_finishing]
        for turn in training:  # at the end of the budget they leave by themselves, and may first complete a trial
            own = by_ticket.get(turn.entry.ticket)
            if own is None or own.entry.stage in ("stopped", "failed"):
                turn.ask_to_leave()
        if wanted and self._free:
            self._start(wanted)
            return True
        if wanted and all(turn.is_settled for turn in self.turns):
            self._make_room(wanted, [(turn, by_ticket[turn.entry.ticket]) for turn in training])
        return False

    def collect(self, seconds: float) -> None:
        """Wait for turns to end."""
        for turn in self.turns:
            if turn.asked_to_leave and time.monotonic() - turn.asked_to_leave > STOP_SECONDS:
                turn.child.end()
        ended = wait([turn.child.pipe for turn in self.turns], seconds)
        for turn in [turn for turn in self.turns if turn.child.pipe in ended]:
            self.turns.remove(turn)
            self._free.append(turn.slot)
            kills = self._kills.pop(turn.entry.ticket, Kills())
            try:
                turn.child.outcome()
            except Killed:
                if not turn.began_training.value and not turn.asked_to_leave:
                    kills.add(turn.drafts)
                    self._kills[turn.entry.ticket] = kills
            except AutoMLError as error:
                say(str(error))
                self._shunned[turn.entry.ticket] = time.monotonic() + _SHUN_SECONDS

    def _look(self) -> list[Waiting] | None:
        try:
            studies = status.waiting(self._database)
        except StorageUnavailable:
            if not self._is_away:
                say("The storage does not answer. Waiting for it.")
            self._is_away = True
            return None
        self._is_away = False
        return studies

    def _make_room(self, wanted: Waiting, training: list[tuple[_Turn, Waiting]]) -> None:
        """The oldest turn of the study with the most workers goes first."""
        for turn, own in sorted(training, key=lambda pair: -pair[1].roles["trains"]):
            if sharing.should_give_way(own, turn.seconds_trained, wanted):
                turn.ask_to_leave()
                return

    def _start(self, study: Waiting) -> None:
        entry = study.entry
        is_hopeless = self._kills[entry.ticket].at(study.drafts) >= MAX_DEATHS
        if is_hopeless and study.roles:  # others are at work on it, so the fault is this machine's
            self._shunned[entry.ticket] = time.monotonic() + _SHUN_SECONDS
            return
        slot, began_training = self._free.pop(), multiprocessing.RawValue(ctypes.c_double)
        work = functools.partial(_run_turn, self._order, entry, is_hopeless, began_training)
        self._database.close()  # no connection survives a fork
        self.turns.append(_Turn(entry, study.drafts, slot, Child(self._order.address, work, *slot), began_training))


def _run_turn(order: Standby, entry: queue.Entry, is_hopeless: bool, began_training: ctypes.c_double) -> None:
    def on_training() -> None:
        began_training.value = time.monotonic()
        say(f"Training {name!r}.")

    with contextlib.closing(Database(order.address, order.timing, stop.is_set)) as database:
        study = study_by_key(database, entry.study)
        if study is None:  # another tool may have deleted Optuna's part of it
            database.write(entry.study, lambda connection: queue.remove(connection, entry.study))
            return
        name = study.name
        if is_hopeless:
            fail(study, entry, "Its worker keeps being killed outside any trial, most likely for lack of memory.")
        else:
            take_turn(study, entry, on_training)
        if entry.owes_model and (now := status.status_of(study)).has_ended:
            say(f"{name!r} failed: {now.cause!r}" if now.cause else f"{name!r} is {now.state}.")
