"""The rows that have an answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from automl.data.columns.survey import Survey
from automl.data.footers import footer_rows
from automl.data.read.image_files import path_column
from automl.data.read.raw import Raw
from automl.data.targets import read_answers
from automl.data.targets.answers import Answers
from automl.data.targets.guess import guess_task
from automl.data.targets.weights import weighed
from automl.errors import InputError, counted, some
from automl.spec.encoding import Target
from automl.spec.settings import Settings


@dataclass(frozen=True)
class Examples:
    raw: Raw
    target: str  # the column's name in this table
    answers: Answers
    footers: np.ndarray  # bool: the rows that look like totals or remarks
    places: np.ndarray  # of the rows in their file, from 0
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.footers)

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.raw.table)

    def only(self, keep: np.ndarray) -> Examples:
        rows = np.flatnonzero(keep)
        return Examples(
            self.raw.rows(rows), self.target, self.answers.rows(rows), self.footers[rows], self.places[rows], self.notes
        )


def guess_target(raw: Raw, settings: Settings) -> Target:
    """Which column to predict, and as what. The training rows describe it later."""
    wanted = raw.target if raw.labels_are_classes else settings.target or raw.target
    if wanted is None:
        raise InputError(f"Name the column to predict with --target. {raw.table.name} has {some(raw.table.frame, 30)}.")
    name = raw.table.column(wanted, "Choose one with --target.")
    weight = settings.weight and raw.table.column(settings.weight, "Check --weight.")
    if weight == name:
        raise InputError(f"--weight names the target {name!r}. Copy that column under another name, to weigh by it.")
    if raw.labels_are_classes:
        return Target(name=name, task=settings.task or "classification", cut=settings.cut, weight=weight)
    return Target(name=name, task=guess_task(raw.table, name, settings), cut=settings.cut, weight=weight)


def find_examples(sources: Sequence[Raw], target: Target) -> list[Examples]:
    """Those of the data, and of the test data if it came apart."""
    data = _answered(sources[0], target.replace(classes=()))  # as when no class was known yet
    return [data, *(_answered(raw, data.answers.target) for raw in sources[1:])]


def _answered(raw: Raw, target: Target) -> Examples:
    table = raw.table
    name = table.column(raw.target or "", "") if raw.labels_are_classes else _target_column(raw, target)
    answers = read_answers(table, name, target, raw.labels_are_classes)
    if not answers.present.any():
        raise InputError(f"{table.name} has no value in the target {name!r}. Choose another --target.")
    footers, notes = footer_rows(table, name, answers), []
    if not answers.present.all():
        notes.append(f"{table.name}: left out {counted((~answers.present).sum(), 'row', 'rows')} without {name!r}.")
    if target.weight:  # from here on it is no column, so nothing takes it for an input
        weight, answered = table.column(target.weight, "It holds the rows' weights."), answers.present.sum()
        answers = weighed(answers, table, weight, footers)
        raw = replace(raw, table=replace(table, frame=table.frame.drop(columns=weight)))
        if unweighed := answered - answers.present.sum():
            notes.append(f"{table.name}: left out {counted(unweighed, 'row', 'rows')} with a weight of 0.")
    if footers.any():
        notes.append(f"{table.name}: left out {counted(footers.sum(), 'row', 'rows')} of totals or remarks at the end.")
    return Examples(raw, name, answers, footers, np.arange(len(footers)), tuple(notes)).only(answers.present)


def _target_column(raw: Raw, target: Target) -> str:
    """The target's own name, else the column that the data itself gives as its target."""
    table = raw.table
    if name := table.find(target.name) or raw.target:
        return name
    if table.frame.shape[1] == 2 and (paths := path_column(table)):
        return table.frame.columns.drop(paths)[0]
    return table.column(target.name, "Choose one with --target.")
