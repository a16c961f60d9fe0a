"""Sentences and rows that the terminal, the report, the dashboard and the model card share."""

import re
from typing import TYPE_CHECKING

import numpy as np

from automl.errors import counted, some
from automl.spec.definition import Definition
from automl.spec.encoding import Target
from automl.spec.result import Result, Scores, number

if TYPE_CHECKING:
    from automl.study.gains import Gains
    from automl.study.summary import Summary

CLASSES_SHOWN = 26


def data_sentences(definition: Definition) -> list[str]:
    data, rule = definition.data, definition.data.split
    target, things = data.target, data.traits.noun
    if not target.classes:
        goal = f"Predicting the number {target.name!r}."
    else:
        goal = f"Predicting {target.name!r}: {len(target.classes)} classes ({some(target.classes, 5)})."
        if target.positive is not None:
            share = target.shares[target.positive]
            goal += f" {target.classes[target.positive]!r} is the positive one, {share:.0%} of {things}."
    validation = f"in {rule.folds} folds" if rule.folds > 1 else f"of which {rule.validation_fraction:.0%} validate"
    split = f"{data.rows:,} training {things}, {validation}; {data.test_rows:,} test {things}"
    if rule.time and not rule.reason:
        split += f", by the time {rule.time!r}"
    if rule.group and not rule.reason:
        split += f", by the group {rule.group!r}"
    sentences = [goal, f"{split}.", rule.reason]
    if target.weight:
        sentences.append(f"Each counts as much as its {target.weight!r} says, in training and in every score.")
    if rule.copies:
        sentences.append(f"{counted(rule.copies, 'copy is', 'copies are')} kept beside the original.")
    if rule.cuts:
        sentences.append(f"Validation starts at {rule.cuts[0]}, and the test at {rule.cuts[1]}.")
    return list(filter(None, [*sentences, data.encoding.description]))


def score_phrase(scores: Scores, metric: str, has_baseline: bool = True) -> str:
    if metric not in scores.metrics:
        return f"{metric} cannot be told from these {scores.rows:,} rows, as too few of their answers differ."
    sureness = "no interval, as all rows are of one group"
    if scores.interval:
        sureness = f"95% interval {number(scores.interval[0])} to {number(scores.interval[1])}"
    phrase = f"{metric} {number(scores.metrics[metric])} ({sureness}) on {scores.rows:,} rows."
    baseline = f" The baseline, guessing without the inputs, gets {number(scores.baseline)}."
    return phrase + baseline if has_baseline and scores.baseline is not None else phrase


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
    if folds > 1:
        members += f", with {folds} fold networks to a trial"
    text = f"The final model is {members}: {study.result.parameters:,} parameters"
    pretrained = study.definition.data.encoder_parameters
    text += f", after {pretrained:,} pretrained ones." if pretrained else "."
    if blend.threshold is not None:
        text += f" It calls the positive class from a probability of {blend.threshold:.3f}."
    metric, rows = study.definition.metric, "out-of-fold" if folds > 1 else "validation"
    text += f" Its {rows} {metric} is {number(blend.validation.get(metric))}, on rows that also chose it."
    if leader := study.lucky_leader:
        text += f" Trial {leader.number} alone has {number(leader.value)}, a lead that may well be luck."
    if refit := study.result.refit:
        text += f" Once scored, it was trained again on all {refit.rows:,} rows of the data, and that is what predicts."
    return text


def gains_sentence(gains: Gains) -> str:
    steps = ", ".join(f"{number(step.value)} after {step.seconds:,.0f} s" for step in gains.steps())
    text = f"By seconds of training, the final model's validation {gains.metric} was {steps}."
    return f"{text} The last half of the time gained next to nothing." if gains.has_stalled else text


def comparison(study: Summary) -> list[tuple[str, float | None]]:
    """The test score beside the baselines'."""
    assert study.result
    test, rows = study.result.test, study.definition.data.rows
    others = []
    for each in study.baselines:
        name = f"{each.name} (from {each.training_rows:,} rows)" if each.training_rows < rows else each.name
        others.append((name, each.value))
    return [("this model", test.metrics.get(study.definition.metric)), *others, ("guessing", test.baseline)]


def confusion_matrix(scores: Scores, target: Target) -> np.ndarray:
    """Actual by predicted. Classes that training never saw share one more row."""
    classes = len(target.classes)
    matrix = np.zeros((classes + 1, classes))
    for actual, predicted, rows in scores.confusion:
        matrix[min(actual, classes), predicted] += rows
    return matrix if matrix[-1].any() else matrix[:-1]


def confusion_shown(scores: Scores, target: Target) -> tuple[list[int], np.ndarray, np.ndarray]:
    """Some classes, their counts, and those as shares of each actual class. Of many, those that are mixed up most."""
    matrix, shown = confusion_matrix(scores, target), list(range(len(target.classes)))
    if len(shown) > CLASSES_SHOWN:
        cells = sorted((cell for cell in scores.confusion if cell[1] != cell[0] < len(shown)), key=lambda c: -c[2])
        shown = list(dict.fromkeys(index for cell in cells for index in cell[:2]))[:20] or shown[:20]
    counts = matrix[np.ix_(shown, shown)]
    return shown, counts, counts / np.maximum(1e-300, matrix.sum(axis=1))[shown, None]


def lifts(result: Result, target: Target) -> list[tuple[float, float, float, float]]:
    """For some shares of the test rows: the share of the positives found, the precision and the lift."""
    if not result.lift:
        return []
    matrix, shares = confusion_matrix(result.test, target), (0.1, 0.2, 0.3, 0.5)
    positives, found = (
        matrix[target.positive].sum() / matrix.sum(),
        np.interp(shares, result.lift["called"], result.lift["found"]),
    )
    return [(share, own, positives * own / share, own / share) for share, own in zip(shares, found, strict=True)]


def count(rows: float) -> str:
    """Of rows that may count by weight."""
    return f"{rows:,.0f}" if rows >= 100 else f"{rows:.3g}"


def per_class(scores: Scores, target: Target) -> list[tuple[int, float, float, float, float]]:
    """The index, rows, precision, recall and F1 of each class that has test rows, the worst first."""
    matrix = confusion_matrix(scores, target)
    hits, actual, called = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    rows = [
        (i, actual[i], hits[i] / (called[i] or 1), hits[i] / actual[i], 2 * hits[i] / (called[i] + actual[i]))
        for i in range(len(hits))
        if actual[i]
    ]
    return sorted(rows, key=lambda row: (row[4], -row[1]))


def markdown(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>|#$~&!@]|:(?=/)|(?<=www)\.)", r"\\\1", " ".join(text.split()))
