"""Choose the final model from trials' validation outputs: a weighted sum, calibrated where that helps."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from automl.final.weights import best_weights, of_classes, of_errors, without_idle
from automl.scoring.decisions import Weights, of_rows
from automl.scoring.intervals import estimate, interval
from automl.scoring.metrics import as_loss
from automl.scoring.scores import all_scores, best_threshold
from automl.scoring.tasks import predictions_of
from automl.spec.encoding import Target
from automl.spec.result import Blend, Member

_MAX_MEMBERS = 10
_LEAST_WEIGHT = 0.02
_MAX_VALUES = 400_000  # of each trial's validation outputs, that the choice looks at
_CALIBRATION_EVIDENCE = 2.0  # the log-likelihood that a temperature must gain over all rows


Fits = Callable[[Collection[int]], bool]  # whether these trials may all be members


class Judge(NamedTuple):
    """The validation rows, and how they score."""

    answers: np.ndarray
    target: Target
    metric: str
    weights: Weights = None

    def rows(self, chosen: np.ndarray) -> Judge:
        return self._replace(answers=self.answers[chosen], weights=of_rows(self.weights, chosen))

    @property
    def counts(self) -> np.ndarray:
        """The weights, on the scale on which they add up to as many rows as they are worth."""
        if self.weights is None:
            return np.ones(len(self.answers), np.float32)
        return (self.weights * self.weights.sum() / np.square(self.weights).sum()).astype(np.float32)


def choose_blend(
    outputs: Mapping[int, np.ndarray],
    judge: Judge,
    fits: Fits = lambda trials: True,
    sizes: Mapping[int, int] | None = None,
) -> Blend:
    """`outputs` has each candidate trial's validation outputs, best trial first.

    Members are chosen by log loss or by the error, which unlike accuracy move with every row. With their `sizes`,
    those that add nothing measurable are left out.
    """
    answers, target, metric, row_weights = judge
    rows = np.random.default_rng(0).permutation(len(answers))[: max(2000, _MAX_VALUES // target.outputs)]
    sample, leader = {trial: values[rows] for trial, values in outputs.items()}, next(iter(outputs))
    members: list[int] = []
    shares = _shares(sample, judge.rows(rows))
    for trial in sorted(shares, key=lambda trial: -shares[trial]):
        if not members or (shares[trial] >= _LEAST_WEIGHT and len(members) < _MAX_MEMBERS and fits([*members, trial])):
            members.append(trial)
    shares = _shares({trial: sample[trial] for trial in outputs if trial in members}, judge.rows(rows), sizes)

    def calibrated(weights: Mapping[int, float]) -> Blend:
        combined = np.asarray(sum(weight * sample[trial] for trial, weight in weights.items()))
        scale = _temperature(combined, judge.rows(rows)) if target.classes else 1.0
        return weighted({trial: scale * weight for trial, weight in weights.items()}, outputs, judge)

    ensemble, single = calibrated(shares), calibrated({leader: 1.0})
    # The leader was picked by this very score, which flatters it, so it must win by more than noise.
    found = estimate(
        metric, answers, predictions_of(outputs[leader], target), target, single.threshold, None, row_weights
    )
    low, high = interval(metric, found, answers, target, None, row_weights) or (-np.inf, np.inf)
    lead = as_loss(metric, ensemble.validation[metric]) - as_loss(metric, single.validation[metric])
    return single if lead > (high - low) / 4 else ensemble


def mixes(blend: Blend, earlier: Blend) -> Iterator[dict[int, float]]:
    """Weights on the way from a blend back to an earlier one."""
    for share in (0.75, 0.5, 0.25):
        weights: defaultdict[int, float] = defaultdict(float)
        for part, members in ((share, blend.members), (1 - share, earlier.members)):
            for member in members:
                weights[member.trial] += part * member.weight
        total, ranked = sum(weights.values()), sorted(weights, key=lambda trial: -weights[trial])
        largest = [trial for trial in ranked[:_MAX_MEMBERS] if weights[trial] >= _LEAST_WEIGHT * total]
        scale = total / sum(weights[trial] for trial in largest)
        yield {trial: scale * weights[trial] for trial in largest}


def weighted(weights: Mapping[int, float], outputs: Mapping[int, np.ndarray], judge: Judge) -> Blend:
    """The blend with these weights, its threshold and its validation scores."""
    answers, target, metric, row_weights = judge
    combined = np.asarray(sum(weight * outputs[trial] for trial, weight in weights.items()))
    predictions = predictions_of(combined, target)
    threshold = best_threshold(metric, answers, predictions, target, row_weights)
    return Blend(
        members=tuple(Member(trial=trial, weight=weight) for trial, weight in weights.items()),
        threshold=threshold,
        validation=all_scores(metric, answers, predictions, target, threshold, row_weights),
    )


def _shares(
    outputs: Mapping[int, np.ndarray],
    judge: Judge,
    sizes: Mapping[int, int] | None = None,
) -> dict[int, float]:
    """Of those that get any. They add up to 1, so that a blend of positive predictions is positive."""
    answers, target, metric, _ = judge
    if target.classes:
        loss, firmness = of_classes(np.stack([values.T for values in outputs.values()]), answers, judge.counts), 1.0
    else:
        errors = np.stack(
            [values[:, 0] * np.float64(target.spread) + target.mean - answers for values in outputs.values()]
        )
        loss, firmness = of_errors(errors, judge.counts, metric == "mae"), 100.0 * len(answers)
    weights = best_weights(loss, len(outputs), firmness)
    if not weights.any():  # every trial is worse than none
        return {next(iter(outputs)): 1.0}
    if sizes:
        weights = without_idle(loss, weights, firmness, np.array([sizes[trial] for trial in outputs]))
    return {trial: float(weight / weights.sum()) for trial, weight in zip(outputs, weights, strict=True) if weight}


def _temperature(logits: np.ndarray, judge: Judge) -> float:
    """The factor for these logits that makes their probabilities most truthful, if it clearly helps."""
    shifted = np.ascontiguousarray(logits.T - logits[np.arange(len(logits)), judge.answers])
    counts = judge.counts

    def loss(scale: float) -> float:
        surprises = np.log(np.exp(np.minimum(np.float32(scale) * shifted, 60)).sum(axis=0))
        return float((surprises * counts).sum(dtype=np.float64))

    # Rows that are all right would call for an infinite factor, so one is taken to be wrong.
    margin = float(np.ptp(shifted, axis=0).mean())
    best = minimize_scalar(lambda scale: loss(scale) + scale * margin / 2, bounds=(0.05, 4), options={"xatol": 0.01})
    return float(best.x) if loss(1) - loss(best.x) > _CALIBRATION_EVIDENCE else 1.0
