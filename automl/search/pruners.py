"""The pruners. Their step is a percentage of a trial's schedule."""

from collections.abc import Callable

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

_LASTING_GAIN = 0.25  # the share of its latest pace at which a trial is expected to go on improving
_ONE_REPORT_FROM = 30  # before this step, a single report says too little


class Median(optuna.pruners.MedianPruner):
    """Optuna's median rule, which spares a trial that is on course to beat the best.

    Networks with dropout or augmentation start below the median, and often end first.
    """

    def __init__(self) -> None:
        super().__init__(n_startup_trials=3, n_warmup_steps=20, n_min_trials=2)

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        if not super().prune(study, trial):
            return False
        sign = -1 if study.direction == optuna.study.StudyDirection.MAXIMIZE else 1
        steps = sorted(trial.intermediate_values)
        if len(steps) == 1:
            return steps[0] >= _ONE_REPORT_FROM
        losses = np.minimum.accumulate([sign * trial.intermediate_values[step] for step in steps])
        pace = (losses[-2] - losses[-1]) / (steps[-1] - steps[-2])
        best = min(sign * other.values[0] for other in study.get_trials(False, [TrialState.COMPLETE]))
        return bool(losses[-1] - _LASTING_GAIN * pace * (100 - steps[-1]) > best)


PRUNERS: dict[str, Callable[[], optuna.pruners.BasePruner]] = {
    "median": Median,
    "hyperband": lambda: optuna.pruners.HyperbandPruner(min_resource=10, max_resource=100, reduction_factor=3),
    "halving": lambda: optuna.pruners.SuccessiveHalvingPruner(min_resource=20, reduction_factor=2),
    "none": optuna.pruners.NopPruner,
}
