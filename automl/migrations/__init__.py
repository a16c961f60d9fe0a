"""The one place that knows old formats. The rest of the code knows only the present ones.

A format's version is one more than its number of steps, so a new step here makes the next version. Documents are
upgraded in memory whenever they are read. The database is upgraded before its first write, and never for reading.
"""

import json
from collections.abc import Callable
from typing import Any, Literal

from automl.errors import NewerFormat
from automl.migrations import version_1
from automl.spec.frozen import Frozen

Format = Literal["database", "study definition", "result", "checkpoint", "export"]

# A step changes its argument in place: a document's JSON values, or the database through a function that runs SQL.
STEPS: dict[Format, list[Callable[[Any], None]]] = {
    "database": [version_1.database],
    "study definition": [version_1.definition],
    "result": [version_1.unchanged],
    "checkpoint": [version_1.checkpoint],
    "export": [version_1.unchanged],
}


def version(kind: Format) -> int:
    return len(STEPS[kind]) + 1


def check_version(kind: Format, found: int) -> None:
    """Refuse what a later release wrote, before reading any of it."""
    if found > version(kind):
        raise NewerFormat(
            f"This {kind} has format version {found}, and this automl reads up to version {version(kind)}. "
            "Upgrade automl."
        )


def upgrade(kind: Format, found: int, stored: Any) -> None:
    check_version(kind, found)
    for step in STEPS[kind][found - 1 :]:
        step(stored)


def dumps(kind: Format, value: Frozen, key: str = "format", indent: int | None = None) -> str:
    """JSON, with the present version under `key`."""
    return json.dumps({key: version(kind), **json.loads(value.model_dump_json())}, indent=indent, ensure_ascii=False)


def loads[Value: Frozen](kind: Format, value_type: type[Value], stored: str, key: str = "format") -> Value:
    values = json.loads(stored)
    upgrade(kind, values.pop(key), values)
    return value_type(**values)
