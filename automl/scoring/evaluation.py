"""All that is said of a model on rows that it has not seen: its scores, their interval, and a baseline."""

from collections import Counter

import numpy as np

from automl.scoring.decisions import decide
from automl.scoring.intervals import interval
from automl.scoring.scores import all_scores, score
from automl.scoring.tasks import TASKS
from automl.spec.encoding import Target
from automl.spec.result import Scores


def evaluate(
    metric: str,
    answers: np.ndarray,
    predictions: np.ndarray,
    target: Target,
    threshold: float | None,
    units: np.ndarray | None = None,
    repeated: np.ndarray | None = None,
) -> Scores:
    """Rows with one code in `units` are not independent. `repeated` marks those that stand in training too."""
    scores = all_scores(answers, predictions, target, threshold)
    is_defined = metric in scores
    guess = TASKS[target.task].guess(target, len(answers))
    repeated = np.zeros(len(answers), bool) if repeated is None else repeated
    fresh = np.nan
    if repeated.any() and not repeated.all():
        fresh = score(metric, answers[~repeated], predictions[~repeated], target, threshold)
    return Scores(
        rows=len(answers),
        metrics=scores,
        interval=interval(metric, answers, predictions, target, threshold, units) if is_defined else None,
        baseline=score(metric, answers, guess, target) if is_defined else None,
        confusion=_confusion(answers, decide(predictions, target, threshold)) if target.classes else (),
        repeated_rows=int(repeated.sum()),
        without_repeated=fresh if np.isfinite(fresh) else None,
    )


def _confusion(answers: np.ndarray, called: np.ndarray) -> tuple[tuple[int, int, int], ...]:
    cells = Counter(zip(answers.tolist(), called.tolist(), strict=True))
    return tuple((actual, predicted, rows) for (actual, predicted), rows in sorted(cells.items()))
