"""A table's input columns: choose their kinds and fit them, or read them as they were fitted."""

import numpy as np

from automl.data.columns import KINDS, detect
from automl.data.columns.kind import Dropped, Read, Sample
from automl.data.examples import Examples
from automl.data.inputs.differences import check_readable
from automl.data.inputs.kind import Fitted
from automl.data.read.numbers import file_decimal
from automl.data.read.table import Table
from automl.errors import InputError, some
from automl.spec.definition import SplitRule
from automl.spec.encoding import TableEncoding
from automl.spec.notes import quoting
from automl.spec.settings import Settings

_ID = Dropped("an id: different in every row")


def fit_columns(examples: Examples, rule: SplitRule, training: np.ndarray, settings: Settings) -> Fitted:
    """Only the rows `training` decide a column's kind and encoding."""
    table, target = examples.raw.table, examples.target
    dropped = dict.fromkeys(rule.entities, "names who or what a row is about (--categorical keeps it)")
    dropped.update(dict.fromkeys(named(table, target, "drop", settings.drop), "named by --drop"))
    if rule.group:
        dropped.update(dict.fromkeys(named(table, target, "group", (rule.group,)), "the group"))
    forced, decimal = _forced_kinds(table, target, settings), file_decimal(table)
    used, notes = [], []
    for name in table.frame.columns.drop([target, *dropped]):
        kind = forced.get(name) or detect(Sample(table.frame[name], training))
        if kind is None:
            dropped[name] = _ID.reason
            continue
        read = examples.survey.read(name, kind)
        is_id = name not in forced and KINDS[kind].is_id(name, read.values[training])
        fitted = _ID if is_id else KINDS[kind].fit(read.column, read.values[training], settings.is_plain)
        if isinstance(fitted, Dropped):
            dropped[name] = fitted.reason
        else:
            used.append(read._replace(column=fitted.column.replace(decimal=fitted.column.decimal or decimal)))
            if fitted.respelled:
                finding = f"{table.name}, column {name!r}: read a few slips"
                notes.append(quoting(finding, some(fitted.respelled), " as the usual spelling."))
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


def named(table: Table, target: str, option: str, wanted: tuple[str, ...]) -> list[str]:
    """The input columns that an option names."""
    names = [table.column(name, f"Check --{option}.") for name in wanted]
    if target in names:
        raise InputError(f"--{option} names the target {target!r}. Remove it; --task sets the target's kind.")
    return names


def _forced_kinds(table: Table, target: str, settings: Settings) -> dict[str, str]:
    kinds: dict[str, str] = {}
    for option, (kind, wanted) in settings.forced_kinds.items():
        for name in named(table, target, option, wanted):
            if kinds.setdefault(name, kind) != kind:
                raise InputError(f"{name!r} cannot be both a {kinds[name]} and --{option}. Choose one.")
    return kinds
