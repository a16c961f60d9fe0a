"""Tell how new rows differ from the training rows. They may come in parts."""

from automl.data.columns import KINDS
from automl.data.columns.kind import Read, Tally, listed
from automl.errors import InputError, counted, some
from automl.spec.encoding import Column
from automl.spec.notes import quoting


class Differences:
    def __init__(self) -> None:
        self._tallies: dict[str, tuple[Column, Tally]] = {}

    def add(self, columns: list[Read]) -> None:
        for read in columns:
            _, tally = self._tallies.setdefault(read.column.name, (read.column, Tally()))
            values, rows = listed(read.values)
            is_unusual = KINDS[read.column.kind].is_unusual(read.column, values)
            tally.add(read, None if is_unusual is None else is_unusual[rows])

    def notes(self, table: str) -> list[str]:
        """A column that is mostly wrong is refused."""
        notes = []
        for column, tally in self._tallies.values():
            place = f"{table}, column {column.name!r}"
            notes += _unreadable(place, column, tally)
            if tally.missing and not had_blanks(column):
                count = counted(tally.missing, "value is", "values are")
                notes.append(f"{place}: {count} missing, and none was in training.")
            elif tally.missing == tally.rows >= 20:
                notes.append(f"{place}: all {tally.rows:,} values are missing.")
            notes += KINDS[column.kind].compare(place, column, tally)
        return notes


def had_blanks(column: Column) -> bool:
    return column.marks_missing or "" in column.levels


def one_of(kind: str) -> str:
    return f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"


def check_readable(table: str, read: Read) -> list[str]:
    """Refuse a column that is mostly unreadable, and report a few unreadable cells."""
    if not len(read.unreadable):
        return []
    tally = Tally()
    tally.add(read)
    return _unreadable(f"{table}, column {read.column.name!r}", read.column, tally)


def _unreadable(place: str, column: Column, tally: Tally) -> list[str]:
    if not tally.unreadable.count:
        return []
    count = counted(tally.unreadable.count, f"value is not {one_of(column.kind)}", f"values are not {column.kind}s")
    finding, examples = f"{place}: {count}", some(tally.unreadable.examples)
    if tally.unreadable.count > max(KINDS[column.kind].forgives, tally.rows - tally.missing):
        raise InputError(f"{finding} ({examples}), which is most of them. Check that this is the right column.")
    return [quoting(finding, examples, ". Those count as missing.")]
