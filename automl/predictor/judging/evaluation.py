"""Score a model on labelled input, as its study would."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from automl.data.columns.survey import Survey
from automl.data.copies import Key, copy_codes
from automl.data.footers import footer_rows
from automl.data.inputs.kind import NewInput
from automl.data.read.table import Table
from automl.data.seen import Seen
from automl.data.split.structure import Structure, group_codes, merged, read_times
from automl.data.targets import encode_answers, read_answers
from automl.data.targets.answers import Answers
from automl.data.targets.weights import weighed
from automl.errors import InputError, some
from automl.scoring.decisions import Weights, of_rows
from automl.scoring.evaluation import evaluate
from automl.spec.definition import Provenance
from automl.spec.encoding import Target
from automl.spec.notes import quoting
from automl.spec.result import Scores

_SEEN_SHARE = 0.02


class OwnData(NamedTuple):
    """What a study knows of the rows that its model learned from."""

    seen: Seen | None
    is_its_file: Callable[[object, NewInput], bool]


class Judged(NamedTuple):
    """Labelled rows, and what a model predicts for them."""

    target: Target
    table: Table
    places: np.ndarray  # of these rows in the input
    answers: np.ndarray
    predictions: np.ndarray
    units: np.ndarray | None
    weights: Weights

    def rows(self, chosen: np.ndarray) -> Judged:
        units = None if self.units is None else pd.factorize(self.units[chosen])[0]
        each = self.places[chosen], self.answers[chosen], self.predictions[chosen]
        return Judged(self.target, self.table.rows(chosen), *each, units, of_rows(self.weights, chosen))

    def scores(self, metric: str, threshold: float | None) -> Scores:
        return evaluate(metric, self.answers, self.predictions, self.target, threshold, self.units, None, self.weights)


def labelled(inputs: NewInput, target: Target, on_note: Callable[[str], None]) -> tuple[Answers, np.ndarray]:
    """The answers of the readable rows, and those that are present, encoded."""
    answers = _answers(inputs, target)
    weight = inputs.table.find(target.weight) if target.weight else None
    if weight:
        answers = weighed(answers, inputs.table, weight, np.zeros(len(answers.present), bool))
    elif target.weight:
        on_note(
            f"{inputs.table.name} has no column {target.weight!r}, by which the study weighed. Each row counts once."
        )
    answers = answers.rows(inputs.encoded.readable)
    present = answers.present
    if not present.any():
        raise InputError(f"{inputs.table.name} has no answers. Give a target column, or a folder for each class.")
    if not present.all():
        lacking = f"{target.name!r} or weight," if weight else repr(target.name)
        on_note(f"Left out {(~present).sum():,} rows that have no {lacking} or hold totals.")
    codes = encode_answers(target, answers.rows(present))
    unseen = ~target.knows(codes)
    if unseen.any():
        finding = f"{unseen.sum():,} rows have classes that the model never saw"
        labels = some(pd.unique(answers.values[present][unseen]))
        if unseen.mean() > 0.5:
            raise InputError(f"{finding} ({labels}). It knows {some(target.classes, 8)}: write the labels as those.")
        on_note(quoting(finding, labels, ", and count as errors."))
    return answers, codes


def units_of(
    table: Table, answers: np.ndarray, keys: list[Key], provenance: Provenance, on_note: Callable[[str], None]
) -> np.ndarray | None:
    """By the study's group and time, and by copies."""
    group, time = (table.find(name) if name else None for name in (provenance.group, provenance.time))
    for wanted, found in ((provenance.group, group), (provenance.time, time)):
        if wanted and not found:
            on_note(f"{table.name} has no column {wanted!r}, by which the study was split. The interval may be narrow.")
    groups = merged(group_codes(table, group) if group else None, copy_codes(keys, answers))
    times = read_times(Survey(table), time) if time else None
    return Structure(np.zeros(len(table.frame), int), groups, times).units()


def flattery(given: object, inputs: NewInput, keys: list[Key], provenance: Provenance, own: OwnData | None) -> str:
    """A warning if the model has learned from these rows, or may have."""
    if own is None:
        if not provenance.is_refitted:
            return ""
        return "This model was trained again on all its rows. On any of them, test rows too, the score flatters it."
    share = own.seen.share_of(keys) if own.seen else 0.0
    if share > _SEEN_SHARE:
        return f"About {share:.0%} of these rows are the study's own training data, so this score flatters the model."
    if own.is_its_file(given, inputs):
        return "This is the study's own training data, so this score flatters the model."
    return ""


def _answers(inputs: NewInput, target: Target) -> Answers:
    if inputs.folder_labels is not None and target.classes:
        labels = np.array(inputs.folder_labels, object)
        return Answers(labels, labels != "", target)
    name = inputs.table.column(target.name, "Scoring needs the answers.")
    answers = read_answers(inputs.table, name, target)
    return answers._replace(present=answers.present & ~footer_rows(inputs.table, name, answers))
