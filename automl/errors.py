"""The errors that users see as one message, without a traceback."""

import difflib
from collections.abc import Iterable
from typing import SupportsInt


class AutoMLError(Exception):
    """A run cannot go on. The message gives the cause."""


class InputError(AutoMLError, ValueError):
    """The user's input is wrong. The message gives the place, the finding and the remedy."""


class BadCell(InputError):
    """A row that was given as a dict has no usable value in one column. Rows count from 0."""

    def __init__(self, row: int, column: str, finding: str) -> None:
        super().__init__(row, column, finding)
        self.row, self.column, self.finding = row, column, finding

    def __str__(self) -> str:
        return f"Row {self.row}, column {self.column!r}: {self.finding}"


class NewerFormat(InputError):
    """A later release wrote this."""


class StorageUnavailable(AutoMLError):
    """The database stayed away for longer than we wait."""


class DiskFull(StorageUnavailable):
    """There is no room in the place that it names. That is no fault of a trial, and nobody waits for it to pass."""

    def __str__(self) -> str:
        return (
            f"The disk of {self.args[0]} is full. Everything that was stored is safe: free some space, and run the "
            "same command again."
        )


class Stopped(BaseException):
    """A signal ended the command."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known word, or lists them when none is close."""
    by_folded = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    if close:
        return f"Did you mean {by_folded[close[0]]!r}?"
    return f"There are: {some(by_folded.values(), 12)}." if by_folded else "There are none."


def some(values: Iterable[object], limit: int = 3) -> str:
    """The first few values, quoted and cut to a readable length."""
    values = list(values)
    shown = ", ".join(repr(str(value)[:60]) for value in values[:limit])
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit:,} more"


def counted(count: SupportsInt, one: str, several: str) -> str:
    """For example `1 value is` or `1,200 values are`."""
    return f"{int(count):,} {one if int(count) == 1 else several}"
