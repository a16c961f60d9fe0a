"""Scores for the terminal. Apart from the rest, because evaluating an export needs no Optuna."""

from typing import Any

from automl.cli.output import aligned
from automl.errors import counted, some
from automl.report import facts
from automl.spec.encoding import Target
from automl.spec.result import Comparison, Drift, Scores, Shift, number

_CLASSES_SHOWN = 12
_COLUMNS_SHOWN = 20  # and all that have moved


def scores(scored: Scores, target: Target, metric: str, title: str) -> str:
    lines = [f"{title} {facts.score_phrase(scored, metric)}"]
    others = ", ".join(f"{name} {number(value)}" for name, value in scored.metrics.items() if name != metric)
    lines += [f"  {others}{facts.averaging(target)}"]
    if 0 < len(target.classes) <= _CLASSES_SHOWN:
        matrix = facts.confusion_matrix(scored, target)
        names = [*(label[:20] for label in target.classes), "(unseen)"]
        rows = [(name, *map(facts.count, row)) for name, row in zip(names, matrix.tolist(), strict=False)]
        lines += [
            "",
            aligned(
                [
                    ("actual \\ predicted" + (", by weight" if target.weight else ""), *names[: len(target.classes)]),
                    *rows,
                ]
            ),
        ]
    return "\n".join(lines)


def fields(scored: Scores) -> dict[str, Any]:
    """For `--json`."""
    own = scored.model_dump(mode="json", exclude={"repeated_rows", "without_repeated", "left_out", "by"})
    return own | {"by": {name: fields(each) for name, each in scored.by.items()}} if scored.by else own


def subgroups(scored: Scores, column: str, target: Target, metric: str) -> str:
    others = ("precision", "recall") if target.positive is not None else ("accuracy",) if target.classes else ("mae",)
    names = [name for name in others if name != metric]
    rows = [(column, "rows", metric, "95% interval", "guessing", *names)]
    for name, each in scored.by.items():
        figures = number(each.metrics.get(metric)), _interval(each.interval), number(each.baseline)
        rows.append((name[:40], f"{each.rows:,}", *figures, *(number(each.metrics.get(other)) for other in names)))
    return aligned(rows)


def comparison(found: Comparison, first: str, second: str) -> str:
    rows = [("model", found.metric, "95% interval")]
    for name, each in ((first, found.first), (second, found.second)):
        rows.append((name, number(each.metrics[found.metric]), _interval(each.interval)))
    rows.append(("the second less the first", number(found.difference), _interval(found.interval)))
    verdict = "Neither is clearly better: these rows cannot tell the difference from chance."
    if found.better:
        verdict = f"{first if found.better == 'first' else second} is better, by more than chance."
    return f"{verdict}\n\nOn the same {found.first.rows:,} rows\n{aligned(rows)}"


def drift(found: Drift) -> str:
    moved = [shift.column for shift in found.columns if shift.has_moved]
    lines = [f"In these {found.rows:,} rows, nothing has moved by more than chance."]
    if found.has_moved:
        lines = [
            f"Moved since training, in {counted(found.rows, 'row', 'rows')}: {some(moved, 5) or 'the predictions'}."
        ]
    if moved and found.predictions:
        lines[0] += f" The predictions {'have moved' if found.predictions.has_moved else 'have not moved by much'}."

    def row(shift: Shift) -> tuple[str, ...]:
        importance = "" if shift.importance is None else f"{shift.importance:.0%}"
        return shift.column[:40], "yes" if shift.has_moved else "", f"{shift.distance:.0%}", importance, shift.change

    shown = found.columns[: max(_COLUMNS_SHOWN, len(moved))]
    rows = map(row, filter(None, [*shown, found.predictions]))
    lines += ["", aligned([("column", "moved", "distance", "importance", "largest change"), *rows])]
    if rest := len(found.columns) - len(shown):
        lines.append(f"  and {counted(rest, 'more column', 'more columns')}, which --json lists")
    return "\n".join(lines)


def _interval(interval: tuple[float, float] | None) -> str:
    return f"{number(interval[0])} to {number(interval[1])}" if interval else ""
