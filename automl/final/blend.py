"""Choose the final model from trials' validation outputs: a greedy ensemble, calibrated where that helps."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping

import numpy as np
from scipy.optimize import minimize_scalar

from automl.scoring.intervals import estimate, interval
from automl.scoring.metrics import as_loss
from automl.scoring.scores import all_scores, best_threshold, score
from automl.scoring.tasks import TASKS, predictions_of
from automl.spec.encoding import Target
from automl.spec.result import Blend, Member

_ROUNDS = 30
_MAX_MEMBERS = 10
_MAX_VALUES = 2_000_000  # validation outputs that the choice looks at
_CALIBRATION_EVIDENCE = 2.0  # the log-likelihood that a temperature must gain over all rows


Fits = Callable[[Collection[int]], bool]  # whether these trials may all be members


def choose_blend(
    outputs: Mapping[int, np.ndarray],
    answers: np.ndarray,
    target: Target,
    metric: str,
    fits: Fits = lambda trials: True,
) -> Blend:
    """`outputs` has each candidate trial's validation outputs, best trial first.

    Members are chosen by log loss or by the error, which unlike accuracy move with every row.
    """
    rows = np.random.default_rng(0).permutation(len(answers))[: max(2000, _MAX_VALUES // target.outputs)]
    loss = _Loss(answers[rows], target, metric)
    scales = {trial: loss.temperature(values[rows]) for trial, values in outputs.items()}
    scaled = {trial: scales[trial] * values[rows] for trial, values in outputs.items()}
    counts = _greedy(scaled, loss, fits)
    weights = {trial: counts[trial] / counts.total() for trial in outputs if counts[trial]}
    scale = loss.temperature(np.asarray(sum(weight * scaled[trial] for trial, weight in weights.items())))

    leader = next(iter(outputs))
    calibrated = {trial: scale * weight * scales[trial] for trial, weight in weights.items()}
    ensemble, single = (
        weighted(each, outputs, answers, target, metric) for each in (calibrated, {leader: scales[leader]})
    )
    # The leader was picked by this very score, which flatters it, so it must win by more than noise.
    found = estimate(metric, answers, predictions_of(outputs[leader], target), target, single.threshold)
    low, high = interval(metric, found, answers, target) or (-np.inf, np.inf)
    lead = as_loss(metric, ensemble.validation[metric]) - as_loss(metric, single.validation[metric])
    return single if lead > (high - low) / 4 else ensemble


def weighted(
    weights: Mapping[int, float], outputs: Mapping[int, np.ndarray], answers: np.ndarray, target: Target, metric: str
) -> Blend:
    """The blend with these weights, its threshold and its validation scores."""
    combined = np.asarray(sum(weight * outputs[trial] for trial, weight in weights.items()))
    predictions = predictions_of(combined, target)
    threshold = best_threshold(metric, answers, predictions, target)
    return Blend(
        members=tuple(Member(trial=trial, weight=weight) for trial, weight in weights.items()),
        threshold=threshold,
        validation=all_scores(answers, predictions, target, threshold),
    )


class _Loss:
    def __init__(self, answers: np.ndarray, target: Target, metric: str) -> None:
        self.answers, self.target = answers, target
        self.metric = metric if metric == "mae" else TASKS[target.task].error

    def __call__(self, outputs: np.ndarray) -> float:
        if not self.target.classes:
            return score(self.metric, self.answers, predictions_of(outputs, self.target), self.target)
        shifted = outputs - outputs[np.arange(len(outputs)), self.answers][:, None]
        return float(np.log(np.exp(np.minimum(shifted, 60)).sum(axis=1)).mean(dtype=np.float64))

    def temperature(self, outputs: np.ndarray) -> float:
        """The factor for these logits that makes their probabilities most truthful, if it clearly helps."""
        if not self.target.classes:
            return 1.0
        # Rows that are all right would call for an infinite factor, so one is taken to be wrong.
        margin = float(np.ptp(outputs, axis=1).mean()) / len(outputs)
        best = minimize_scalar(
            lambda scale: self(np.float32(scale) * outputs) + scale * margin / 2,
            bounds=(0.05, 4),
            options={"xatol": 0.01},
        )
        gain = (self(outputs) - self(np.float32(best.x) * outputs)) * len(outputs)
        return float(best.x) if gain > _CALIBRATION_EVIDENCE else 1.0


def _greedy(outputs: Mapping[int, np.ndarray], loss: _Loss, fits: Fits) -> Counter[int]:
    """Add, round after round, the trial that helps most. A trial can be added again."""
    counts: Counter[int] = Counter()
    total, best = np.zeros_like(next(iter(outputs.values()))), (np.inf, counts)
    rounds = _ROUNDS if total.size * len(outputs) < 2e6 else _ROUNDS // 3
    for size in range(1, rounds + 1):
        has_room = len(counts) < _MAX_MEMBERS
        allowed = [trial for trial in outputs if not counts or trial in counts or (has_room and fits([*counts, trial]))]
        value, trial = min((loss((total + outputs[trial]) / size), trial) for trial in allowed)
        total, counts = total + outputs[trial], counts + Counter([trial])
        if value < best[0] * (1 - 1e-5):
            best = value, counts
    return best[1]
