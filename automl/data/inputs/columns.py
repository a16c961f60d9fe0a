"""A table's input columns: choose their kinds and fit them, or read them as they were fitted."""

import numpy as np

from automl.data.columns import KINDS, detect
from automl.data.columns.kind import Dropped, Read, Sample, is_missing
from automl.data.inputs.kind import Fitted
from automl.data.read.table import Table
from automl.errors import InputError, counted, some
from automl.spec.encoding import Column, TableEncoding
from automl.spec.settings import Settings

_ID = Dropped("an id: different in every row")


def fit_columns(table: Table, target: str, training: np.ndarray, settings: Settings) -> Fitted:
    """Only the rows `training` decide a column's kind and encoding."""
    dropped = dict.fromkeys(named(table, target, "drop", settings.drop), "named by --drop")
    if settings.group:
        dropped.update(dict.fromkeys(named(table, target, "group", (settings.group,)), "the group"))
    forced = _forced_kinds(table, target, settings)
    used, notes = [], []
    for name in table.frame.columns.drop([target, *dropped]):
        kind = forced.get(name) or detect(Sample(table.frame[name], training))
        if kind is None:
            dropped[name] = _ID.reason
            continue
        read = KINDS[kind].read(table, name, Column(name=name, kind=kind))
        is_id = name not in forced and KINDS[kind].is_id(name, read.values[training])
        fitted = _ID if is_id else KINDS[kind].fit(read.column, read.values[training], settings.is_plain)
        if isinstance(fitted, Dropped):
            dropped[name] = fitted.reason
        else:
            used.append(read._replace(column=fitted.column))
            notes += [f"{table.name}, column {name!r}: {note}" for note in fitted.notes]
        if name not in dropped or name in forced:
            notes += check_readable(table.name, read)
    if not used:
        raise InputError(
            f"{table.name} has no column to learn from besides the target. If its columns run together, "
            "separate them with commas, semicolons or tabs."
        )
    columns, width = tuple(read.column for read in used), table.frame.shape[1] - 1
    return Fitted(TableEncoding(columns=columns, smooth_clip=not settings.is_plain, width=width), used, dropped, notes)


def read_columns(encoding: TableEncoding, table: Table) -> list[Read]:
    absent = [column.name for column in encoding.columns if table.find(column.name) is None]
    if len(absent) > 1:
        raise InputError(f"{table.name} has no columns {some(absent, 8)}. The model was trained on them: add them.")
    return [
        KINDS[column.kind].read(table, table.column(column.name, "The model was trained on it: add it."), column)
        for column in encoding.columns
    ]


def differences(table: Table, columns: list[Read]) -> list[str]:
    """Notes on how these rows differ from the training rows. A column that is mostly wrong is refused."""
    notes = list(table.notes)
    for read in columns:
        column, missing = read.column, is_missing(read.values)
        place = f"{table.name}, column {column.name!r}"
        notes += check_readable(table.name, read)
        if missing.any() and not had_blanks(column):
            count = counted(missing.sum(), "value is", "values are")
            notes.append(f"{place}: {count} missing, and none was in training.")
        elif missing.all() and len(missing) >= 20:
            notes.append(f"{place}: all {len(missing):,} values are missing.")
        notes += KINDS[column.kind].compare(place, column, read.values)
    return notes


def had_blanks(column: Column) -> bool:
    return column.marks_missing or "" in column.levels


def check_readable(place: str, read: Read) -> list[str]:
    """Refuse a column that is mostly unreadable, and report a few unreadable cells."""
    if not len(read.unreadable):
        return []
    kind = read.column.kind
    count = counted(len(read.unreadable), f"value is not a {kind}", f"values are not {kind}s")
    finding = f"{place}, column {read.column.name!r}: {count} ({some(dict.fromkeys(read.unreadable))})"
    if len(read.unreadable) > np.count_nonzero(~is_missing(read.values)):
        raise InputError(f"{finding}, which is most of them. Check that this is the right column.")
    return [f"{finding}. Those count as missing."]


def named(table: Table, target: str, option: str, wanted: tuple[str, ...]) -> list[str]:
    """The input columns that an option names."""
    names = [table.column(name, f"Check --{option}.") for name in wanted]
    if target in names:
        raise InputError(f"--{option} names the target {target!r}. Remove it; --task sets the target's kind.")
    return names


def _forced_kinds(table: Table, target: str, settings: Settings) -> dict[str, str]:
    options: dict[str, str] = {}
    for option, (_, wanted) in settings.forced_kinds.items():
        for name in named(table, target, option, wanted):
            if options.setdefault(name, option) != option:
                raise InputError(f"{name!r} cannot be both --{options[name]} and --{option}. Choose one.")
    return {name: settings.forced_kinds[option][0] for name, option in options.items()}
