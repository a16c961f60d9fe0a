"""Decide which rows have an answer, and which of them train, validate and test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from automl.data import split, values
from automl.data.columns import infer_kind, read_column
from automl.data.footers import footer_rows
from automl.data.raw import Raw
from automl.data.table import Table
from automl.data.target import Answers, check_class_count, read_answers
from automl.errors import InputError, counted, some
from automl.spec.choices import METRICS, Task
from automl.spec.encoding import Column, Kind
from automl.spec.options import Settings

MIN_ROWS = 20
SPLIT_SEED = 0  # not the study's seed: every seed faces the same rows, and none can draw an easier test


@dataclass(frozen=True)
class Rows:
    """Rows that have an answer."""

    raw: Raw
    answers: Answers
    structure: split.Structure

    def only(self, keep: np.ndarray) -> "Rows":
        return Rows(self.raw.rows(keep), self.answers.rows(keep), self.structure.rows(keep))


def target_name(raw: Raw, settings: Settings) -> str:
    wanted = raw.target if raw.labels_are_classes else settings.target or raw.target
    if wanted is None:
        raise InputError(f"Name the column to predict with --target. {raw.table.name} has {some(raw.table.frame, 30)}.")
    return raw.table.column(wanted, "Choose one with --target.")


def answered_rows(raw: Raw, settings: Settings, task: Task | None, notes: list[str]) -> Rows:
    name = target_name(raw, settings)
    task = task or settings.task or ("classification" if raw.labels_are_classes or settings.positive else None)
    answers = read_answers(raw.table, name, task, settings.cut, raw.labels_are_classes)
    # Asking for RMSE on ratings from 1 to 5 says that they are numbers.
    wants_numbers = task is None and settings.metric and METRICS[settings.metric].task == "regression"
    if wants_numbers and values.number_share(values.text(raw.table.frame[name])) == 1:
        answers = read_answers(raw.table, name, "regression", settings.cut)
    present = answers.present
    if not present.any():
        raise InputError(f"{raw.table.name} has no value in the target {name!r}. Choose another --target.")
    if not present.all():
        notes.append(f"{raw.table.name}: left out {counted((~present).sum(), 'row', 'rows')} without {name!r}.")
    if (footers := footer_rows(raw.table, name, answers)).any():
        left_out = counted(footers.sum(), "row", "rows")
        notes.append(f"{raw.table.name}: left out {left_out} of totals or remarks at the end.")
    raw, answers = raw.rows(present & ~footers), answers.rows(present & ~footers)
    groups = _groups(raw.table, settings.group) if settings.group else None
    times = _times(raw.table, settings.time) if settings.time else None
    return Rows(raw, answers, split.Structure(split.strata_of(answers.values), groups, times))


def test_mask(rows: Rows, given_test: Rows | None, settings: Settings) -> np.ndarray:
    """Which of `rows` are test rows: none when the test rows came apart."""
    count = len(rows.answers.values)
    if count < MIN_ROWS:
        raise InputError(f"{rows.raw.table.name} has {count} rows with a target. Give at least {MIN_ROWS}.")
    check_class_count(target_name(rows.raw, settings), rows.answers)
    if given_test is None:
        return split.hold_out(rows.structure, settings.test_fraction, SPLIT_SEED)
    train, test = rows.structure, given_test.structure
    if train.groups is not None and test.groups is not None:
        shared = [group for group in pd.Index(train.groups).intersection(test.groups) if isinstance(group, str)]
        if shared:
            raise InputError(
                f"The test data shares the groups {some(shared)} with the training data. Keep each in one."
            )
    if train.times is not None and test.times is not None and test.times.min() <= train.times.max():
        raise InputError(
            f"With --time {settings.time}, all test data must be later than the training data, and is not."
        )
    return np.zeros(count, bool)


def _groups(table: Table, wanted: str) -> np.ndarray:
    """Names that differ only in letter case are one group, and a row without a name is a group of its own."""
    names = np.asarray(values.categories(table.frame[table.column(wanted, "Choose one with --group.")]))
    return np.array([name.casefold() or row for row, name in enumerate(names)], object)


def _times(table: Table, wanted: str) -> np.ndarray:
    name = table.column(wanted, "Choose one with --time.")
    kind: Kind = "date" if infer_kind(table.frame[name]) == "date" else "number"
    times = read_column(table, name, Column(name=name, kind=kind)).values
    if unusable := np.isnan(times).sum():
        raise InputError(
            f"{table.name}, column {name!r}: {unusable:,} rows hold no date or number "
            f"({some(table.frame[name][np.isnan(times)].unique())}), so --time cannot place them. Fill or remove them."
        )
    return times
