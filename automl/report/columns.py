"""How a table's columns were read, in words."""

from automl.data.columns import KINDS
from automl.data.inputs.differences import had_blanks
from automl.spec.definition import DataDefinition
from automl.spec.encoding import Column


def column_rows(data: DataDefinition) -> list[tuple[str, str, str]]:
    """Each column's name, its kind, and what was found in it."""
    used = [(column.name, column.kind, _details(column)) for column in data.encoding.columns]
    return used + [(name, "dropped", reason) for name, reason in data.dropped.items()]


def _details(column: Column) -> str:
    found = KINDS[column.kind].describe(column)
    if had_blanks(column):
        found.append("blanks")
    return ", ".join(found)
