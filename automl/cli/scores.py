"""Scores for the terminal. Apart from the rest, because evaluating an export needs no Optuna."""

from automl.cli.output import aligned
from automl.report import facts
from automl.spec.encoding import Target
from automl.spec.result import Scores, number

_CLASSES_SHOWN = 12


def scores(scored: Scores, target: Target, metric: str, title: str) -> str:
    lines = [f"{title} {facts.score_phrase(scored, metric)}"]
    others = ", ".join(f"{name} {number(value)}" for name, value in scored.metrics.items() if name != metric)
    lines += [f"  {others}{facts.averaging(target)}"]
    if 0 < len(target.classes) <= _CLASSES_SHOWN:
        matrix = facts.confusion_matrix(scored, target)
        names = [*(label[:20] for label in target.classes), "(unseen)"]
        rows = [(name, *row) for name, row in zip(names, matrix.tolist(), strict=False)]
        lines += ["", aligned([("actual \\ predicted", *names[: len(target.classes)]), *rows])]
    return "\n".join(lines)
