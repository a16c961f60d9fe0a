"""A table's input columns: choose their kinds and fit them, or read them as they were fitted."""

import numpy as np
import pandas as pd

from automl.data.columns import KINDS, detect
from automl.data.columns.kind import Dropped, Read, Sample, Values
from automl.data.columns.kind import Fitted as FittedColumn
from automl.data.encoders.allowance import Allowance
from automl.data.examples import Examples
from automl.data.inputs.differences import check_readable
from automl.data.inputs.kind import Fitted
from automl.data.inputs.representations import represented
from automl.data.leaks import is_renamed
from automl.data.read import image_files
from automl.data.read.cells import text
from automl.data.read.numbers import file_decimal
from automl.data.read.raw import GROUPS
from automl.data.read.table import Table
from automl.errors import InputError, some
from automl.spec.definition import SplitRule
from automl.spec.encoding import Column, TableEncoding
from automl.spec.notes import quoting
from automl.spec.settings import Settings


def fit_columns(examples: Examples, rule: SplitRule, training: np.ndarray, allowance: Allowance) -> Fitted:
    """Only the rows `training` decide a column's kind and encoding."""
    settings = allowance.settings
    table, target = examples.raw.table, examples.target
    dropped = dict.fromkeys(rule.entities, "names who or what a row is about (--categorical keeps it)")
    dropped.update(dict.fromkeys(named(table, target, "drop", settings.drop), "named by --drop"))
    if rule.group:
        dropped.update(dict.fromkeys(named(table, target, "group", (rule.group,)), "the group"))
    forced, decimal = _forced_kinds(table, target, settings), file_decimal(table)
    if examples.raw.has_images:
        dropped.update(dict.fromkeys(labels_again(examples, training, settings), "the target under other names"))
    notes = []
    for name in image_files.path_columns(table, [target, *forced, *dropped]):
        if image_files.lists_files(table, name):
            forced[name] = "image"
        else:
            notes.append(
                f"{table.name}, column {name!r}: its images are not there. Paths start from the table's folder."
            )
    candidates = []
    for name in table.frame.columns.drop([target, *dropped]):
        kind = forced.get(name) or detect(Sample(table.frame[name], training))
        read = kind and examples.survey.read(name, kind)
        if not read or (name not in forced and KINDS[read.column.kind].is_id(name, read.values[training])):
            dropped[name] = "an id: different in every row"
        else:
            candidates.append(read)

    used, weights = [], _weights_of_a_term(examples, rule, training)
    for read in represented(candidates, training, allowance, weights, named(table, target, "text", settings.text)):
        name, fitted = read.column.name, fit_column(read.column, read.values[training], settings.is_plain)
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
        reasons = "".join(f" {name!r} is dropped ({reason})." for name, reason in list(dropped.items())[:3])
        raise InputError(
            f"{table.name} has no column to learn from besides the target.{reasons} --text reads a column as text. "
            "If its columns run together, separate them with commas, semicolons or tabs."
        )
    columns, width = (
        tuple(read.column for read in used),
        len(table.frame.columns.drop([target, GROUPS], errors="ignore")),
    )
    return Fitted(TableEncoding(columns=columns, smooth_clip=not settings.is_plain, width=width), used, dropped, notes)


def fit_column(column: Column, values: Values, plain: bool) -> FittedColumn | Dropped:
    """One that has nothing else to give may still have its n-grams or its embedding."""
    fitted = KINDS[column.kind].fit(column, values, plain)
    has_contents = column.vocabulary or (column.embedding and len(values.unique()) > 1)
    return FittedColumn(column) if isinstance(fitted, Dropped) and has_contents else fitted


def labels_again(examples: Examples, rows: np.ndarray, settings: Settings) -> list[str]:
    """Lists of images often give a class both its number and its name. That is no leak to refuse, and no input."""
    table, answers = examples.raw.table, pd.factorize(examples.answers.values[rows])[0]
    names = table.frame.columns.drop([examples.target, *named(table, examples.target, "allow", settings.allow)])
    return [name for name in names if is_renamed(pd.factorize(text(table.frame[name]).iloc[rows])[0], answers)]


def _weights_of_a_term(examples: Examples, rule: SplitRule, training: np.ndarray) -> int:
    """In a network with no hidden layer."""
    answers = examples.answers.values[training]
    return rule.folds * (1 if answers.dtype.kind == "f" else len(pd.unique(answers)))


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
