"""Sentences and rows that the terminal, the report, the dashboard and the model card share."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from automl.errors import some
from automl.spec.definition import DataDefinition, Definition
from automl.spec.encoding import Column, ImageEncoding, Target
from automl.spec.result import Scores, number

if TYPE_CHECKING:
    from optuna.trial import FrozenTrial

    from automl.search.summary import Summary


def data_sentences(definition: Definition) -> list[str]:
    data, settings = definition.data, definition.settings
    target, things = data.target, "images" if data.shape.is_image else "rows"
    if not target.classes:
        goal = f"Predicting the number {target.name!r}."
    else:
        goal = f"Predicting {target.name!r}: {len(target.classes)} classes ({some(target.classes, 5)})."
        if target.positive is not None:
            share = target.shares[target.positive]
            goal += f" {target.classes[target.positive]!r} is the positive one, {share:.0%} of {things}."
    folds = data.shape.members
    validation = f"in {folds} folds" if folds > 1 else f"of which {data.validation_fraction:.0%} validate"
    rule = f", by the time {settings.time!r}" * bool(settings.time) + f", by the group {settings.group!r}" * bool(
        settings.group
    )
    sentences = [goal, f"{data.rows:,} training {things}, {validation}; {data.test_rows:,} test {things}{rule}."]
    if isinstance(image := data.encoding, ImageEncoding):
        colour = {1: "grey", 3: "colour"}.get(image.channels, f"{image.channels} channels")
        sentences.append(f"Images are {image.width} x {image.height}, {colour}.")
    return sentences


def columns(data: DataDefinition) -> list[tuple[str, str, str]]:
    """Each column's name, its kind, and what was found in it."""
    used = [] if isinstance(data.encoding, ImageEncoding) else data.encoding.columns
    dropped = [(name, "dropped", reason) for name, reason in data.dropped.items()]
    return [(column.name, column.kind, _details(column)) for column in used] + dropped


def score_phrase(scores: Scores, metric: str) -> str:
    if scores.interval is None:
        return f"{metric} is undefined for these {scores.rows:,} rows, which all have the same answer."
    low, high = map(number, scores.interval)
    return (
        f"{metric} {number(scores.metrics[metric])} (95% interval {low} to {high}) on {scores.rows:,} rows. "
        f"The baseline, guessing without the inputs, gets {number(scores.baseline)}."
    )


def averaging(target: Target) -> str:
    if not target.classes:
        return ""
    scope = "macro averages" if target.positive is None else f"for {target.classes[target.positive]!r}"
    return f" (precision, recall and f1 are {scope})"


def model_sentence(study: Summary) -> str:
    assert study.result
    blend, folds = study.result.blend, study.definition.data.shape.members
    numbers = ", ".join(str(member.trial) for member in blend.members)
    members = f"an ensemble of trials {numbers}" if len(blend.members) > 1 else f"trial {numbers}"
    members += f", with {folds} fold networks to a trial" if folds > 1 else ""
    text = f"The final model is {members}: {study.result.parameters:,} parameters."
    if blend.threshold is not None:
        text += f" It calls the positive class from a probability of {blend.threshold:.3f}."
    metric, rows = study.definition.metric, "out-of-fold" if folds > 1 else "validation"
    return f"{text} Its {rows} {metric} is {number(blend.validation.get(metric))}, on rows that also chose it."


def comparison(study: Summary) -> list[tuple[str, float | None]]:
    """The test score beside the baselines'."""
    assert study.result
    test, rows = study.result.test, study.definition.data.rows
    others = [
        (each.name + f" (from {each.training_rows:,} rows)" * (each.training_rows < rows), each.value)
        for each in study.baselines
    ]
    return [("this model", test.metrics.get(study.definition.metric)), *others, ("guessing", test.baseline)]


def trial_row(trial: FrozenTrial) -> tuple[object, ...]:
    attrs = trial.user_attrs
    size, seconds = f"{attrs.get('parameters', 0):,}", f"{attrs.get('seconds', 0):.1f}"
    return (
        trial.number,
        number(trial.value),
        size,
        attrs.get("epochs_trained", ""),
        seconds,
        attrs.get("architecture", ""),
    )


def confusion_matrix(scores: Scores, target: Target) -> np.ndarray:
    """Actual by predicted. Classes that training never saw share one more row."""
    classes = len(target.classes)
    matrix = np.zeros((classes + 1, classes), int)
    for actual, predicted, rows in scores.confusion:
        matrix[min(actual, classes), predicted] += rows
    return matrix if matrix[-1].any() else matrix[:-1]


def per_class(scores: Scores, target: Target) -> list[tuple[int, int, float, float, float]]:
    """The index, rows, precision, recall and F1 of each class that has test rows, the worst first."""
    matrix = confusion_matrix(scores, target)
    hits, actual, called = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    rows = [
        (i, int(actual[i]), hits[i] / max(1, called[i]), hits[i] / actual[i], 2 * hits[i] / (called[i] + actual[i]))
        for i in range(len(hits))
        if actual[i]
    ]
    return sorted(rows, key=lambda row: (row[4], -row[1]))


def markdown(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>|#$~&!@]|:(?=/)|(?<=www)\.)", r"\\\1", " ".join(text.split()))


def _details(column: Column) -> str:
    if column.kind == "category":
        values = [level for level in column.levels if level]
        found = [f"{len(values):,} values" + " and rarer ones" * column.open_ended] + ["blanks"] * ("" in column.levels)
        return ", ".join(found)
    found = [f"{len(column.words)} common words"] if column.kind == "text" else []
    if column.kind == "date":
        found.append(", ".join(column.scales).replace("value", "time"))
        found += [] if column.day_first is None else ["read day first" if column.day_first else "read month first"]
    elif scale := column.scales.get("value"):
        found += [f"{scale.low:.6g} to {scale.high:.6g} {column.unit or ''}".strip()] + ["a category too"] * bool(
            column.whole_numbers
        )
    return ", ".join(found + ["blanks"] * column.marks_missing)
