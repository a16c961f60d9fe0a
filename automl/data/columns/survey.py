"""A new study's columns, each read at most once, for the split and for the encoding."""

from automl.data.columns import KINDS, detect
from automl.data.columns.kind import Read, Sample
from automl.data.read.table import Table
from automl.errors import InputError
from automl.spec.encoding import Column


class Survey:
    def __init__(self, table: Table) -> None:
        self.table = table
        self._kinds: dict[str, str | None] = {}
        self._read: dict[tuple[str, str], Read] = {}

    def read(self, name: str, kind: str) -> Read:
        if (name, kind) not in self._read:
            column = Column(name=name, kind=kind, placeholders=None if kind == "date" else ())
            self._read[name, kind] = KINDS[kind].read(self.table, name, column)
        return self._read[name, kind]

    def kind_of(self, name: str) -> str | None:
        """The one that all its rows suggest, which only the split may use."""
        if name not in self._kinds:
            self._kinds[name] = detect(Sample(self.table.frame[name]))
        return self._kinds[name]

    def as_found(self, name: str) -> Read | None:
        """Read as that kind. None for an id."""
        kind = self.kind_of(name)
        if kind is None:
            return None
        try:
            read = self.read(name, kind)
        except InputError:  # an unclear spelling, which is refused only if the column is used as that kind
            return self.read(name, "category")
        return None if KINDS[kind].is_id(name, read.values) else read
