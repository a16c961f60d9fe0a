"""A result in words for those who are no specialists: what the model does, and what to watch out for."""

import numpy as np

from automl.report import facts
from automl.spec.encoding import Target
from automl.spec.result import Result, Scores, number
from automl.study.summary import Summary

_FEW_ROWS = 500
_LEAST_CLASS_ROWS = 10
_LOW_RECALL = 0.7
_FAR_OFF = 0.1  # between a probability and how often it came true


def headline(study: Summary) -> str:
    assert study.result
    test, target, things = study.result.test, study.definition.data.target, study.definition.data.traits.noun
    if not target.classes:
        words = (
            f"On new {things}, its prediction of {target.name!r} is off by {_amount(test.metrics['mae'])} on average."
        )
        if test.metrics.get("r2", 0) <= 0:
            return words
        return f"{words} It accounts for {_hundred(test.metrics['r2'])}% of the variation between them."
    if target.positive is None:
        commonest = facts.confusion_matrix(test, target).sum(axis=1)
        return (
            f"It gets {target.name!r} right for {_hundred(test.metrics['accuracy'])} of 100 new {things}, among "
            f"{len(target.classes)} classes. Always saying the commonest would be right for "
            f"{_hundred(commonest.max() / commonest.sum())}."
        )
    return _of_two(test, target, things)


def cautions(study: Summary) -> list[str]:
    """The study's own remarks come first."""
    result, data = study.result, study.definition.data
    if result is None:
        return list(data.notes)
    found = [*study.remarks(), *_on_misses(result.test, data.target), *_on_chances(result)]
    if result.test.rows < _FEW_ROWS:
        found.append(f"Only {result.test.rows:,} {data.traits.noun} tested it, so these figures are rough.")
    holds = f"These figures hold for {data.traits.noun} like those that it learned from."
    return [*found, *data.notes, f"{holds} automl drift tells whether newer ones still are."]


def _of_two(test: Scores, target: Target, things: str) -> str:
    matrix, label = facts.confusion_matrix(test, target), f"{target.positive_label!r}"
    share = matrix[target.positive].sum() / matrix.sum()
    usual = f"Of all {things}, {_hundred(share)} in 100 are."
    if not matrix[:, target.positive].sum():
        return f"It flags none of the new {things} as {label} for {target.name!r}. {usual}"
    precision, recall = _hundred(test.metrics["precision"]), _hundred(test.metrics["recall"])
    return (
        f"Of 100 new {things} that it flags as {label} for {target.name!r}, {precision} really are, and it finds "
        f"{recall} of every 100 that are. {usual}"
    )


def _on_misses(test: Scores, target: Target) -> list[str]:
    if not target.classes:
        return ["Single predictions can be much further off. automl predict --interval gives each its own range."]
    if target.positive is not None:
        if test.metrics["recall"] >= _LOW_RECALL:
            return []
        return [
            f"It misses {_hundred(1 - test.metrics['recall'])} of every 100 that are {target.positive_label!r}. "
            "Where a miss costs more than a false alarm, automl predict --decide finds more."
        ]
    least = _LEAST_CLASS_ROWS * sum(rows for *_, rows in test.confusion) / test.rows
    recalls = {index: recall for index, rows, _, recall, _ in facts.per_class(test, target) if rows >= least}
    worst = min(recalls, key=recalls.__getitem__, default=None)
    if worst is None or recalls[worst] >= _LOW_RECALL:
        return []
    return [f"It is weakest on {target.classes[worst]!r}, of which it finds {_hundred(recalls[worst])} in 100."]


def _on_chances(result: Result) -> list[str]:
    if not result.reliability:
        return []
    said, happened, rows = (np.array(result.reliability[name]) for name in ("predicted", "happened", "rows"))
    beyond_chance = np.abs(said - happened) - 3 * np.sqrt(said * (1 - said) / rows + 1 / rows**2)
    band = int(beyond_chance.argmax())
    if beyond_chance[band] <= 0 or abs(said[band] - happened[band]) < _FAR_OFF:
        return []
    finding = f"where it says {said[band]:.0%}, that came true {happened[band]:.0%} of the time"
    return [f"Take its probabilities with care: {finding}."]


def _hundred(share: float) -> str:
    """Never rounded to all or to none."""
    if 0 < share < 0.01 or 0.99 < share < 1:
        return f"{np.clip(round(100 * share, 1), 0.1, 99.9):g}"
    return f"{100 * share:.0f}"


def _amount(value: float) -> str:
    return number(value) if value >= 1000 else f"{value:.3g}"
