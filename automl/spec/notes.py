"""Notes that quote the user's cells. The quotes reach the terminal, and nothing that is stored or shared."""


class _Quoting(str):
    """As text it is the note without its quotes, so whatever is done with it leaks nothing."""

    in_full: str


def quoting(before: str, quotes: str, after: str) -> str:
    note = _Quoting(before + after)
    note.in_full = f"{before} ({quotes}){after}"
    return note


def in_full(note: str) -> str:
    """For the terminal."""
    return note.in_full if isinstance(note, _Quoting) else note
