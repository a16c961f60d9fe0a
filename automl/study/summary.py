"""What a stored study has to show. Needs the database alone, and no TensorFlow."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from optuna.trial import FrozenTrial, TrialState

from automl.scoring.intervals import Estimate, is_clearly_better
from automl.scoring.metrics import as_loss, metric_named, metrics_of
from automl.search.mirror import ranked
from automl.spec.definition import Definition
from automl.spec.result import Baseline, Moment, Result, Scores, number
from automl.store import artifacts
from automl.store.catalogue import Listed
from automl.store.records import Effort, Record, seconds_trained
from automl.store.study import StoredStudy
from automl.store.work.status import Status, status_of
from automl.study.gains import Gains

if TYPE_CHECKING:
    import pandas as pd

STATES = {
    TrialState.COMPLETE: "complete",
    TrialState.PRUNED: "pruned",
    TrialState.FAIL: "failed",
    TrialState.RUNNING: "running",
    TrialState.WAITING: "waiting",
}
_FACTS = ("architecture", "parameters", *Effort._fields)


@dataclass(frozen=True)
class Summary:
    name: str
    definition: Definition
    trials: list[FrozenTrial]
    front: list[FrozenTrial]  # the Pareto front of score and size, smallest first
    result: Result | None
    baselines: list[Baseline]
    status: Status
    history: tuple[Moment, ...] = ()  # of the final model

    @classmethod
    def of(cls, study: StoredStudy) -> Summary:
        status = status_of(study)  # first, so that a study that is done has its result
        result, kept, standing = study.result(), study.kept_models(), study.standing()
        trials = study.trials()  # last, so that it has every trial that the others name
        front = [trials[model.number] for model in artifacts.pareto_front(kept)]
        history = standing.history if standing else ()
        return cls(study.name, study.definition, trials, front, result, study.baselines() or [], status, history)

    @property
    def gains(self) -> Gains | None:
        """None until there has been a model, and training after it."""
        seconds = seconds_trained(self.trials)
        if not self.history or round(seconds) <= round(self.history[0].seconds):
            return None
        return Gains(self.definition.metric, self.history, seconds)

    @property
    def best(self) -> list[FrozenTrial]:
        return ranked(self.trials, self.definition.metric)

    @property
    def lucky_leader(self) -> FrozenTrial | None:
        """The best trial, where it scores better than the final model, but by too little to have been taken instead."""
        result, best, metric = self.result, self.best, self.definition.metric
        if result is None or len(best) != result.complete_trials or result.blend.trials == (best[0].number,):
            return None
        if self.definition.data.split.time:  # it may have been too slow to train again
            return None
        alone, together = best[0].values[0], result.blend.validation[metric]
        is_ahead = as_loss(metric, alone) < as_loss(metric, together) and number(alone) != number(together)
        return best[0] if is_ahead else None

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(trial.state for trial in self.trials)
        return {name: found[state] for state, name in STATES.items()}

    @staticmethod
    def row(trial: FrozenTrial) -> tuple[object, ...]:
        """The number, value, parameters, epochs, seconds and architecture, for people to read."""
        record = Record.of(trial)
        epochs, seconds = (record.effort.epochs_trained, f"{record.effort.seconds:.1f}") if record.effort else ("", "")
        size = f"{record.parameters or 0:,}"
        return trial.number, number(trial.value), size, epochs, seconds, record.architecture or ""

    def remarks(self) -> list[str]:
        """What a reader must know beside the test score."""
        result, metric = self.result, self.definition.metric
        if result is None or metric not in result.test.metrics:
            return []
        test, remarks = result.test, []
        if winners := [each.name for each in self.baselines if _scored_better(metric, each, test)]:
            remarks.append(f"The {' and the '.join(winners)} scored clearly better than this model on the test rows.")
        if not _beats_guessing(metric, test):
            remarks.append("This model is not clearly better than guessing without looking at the inputs.")
        if self.definition.data.split.time and result.refit is None:
            remarks.append(
                "This model has not learned from the latest rows yet. Run automl optimize again, with its data at hand."
            )
        if test.repeated_rows >= max(2, 0.005 * test.rows):
            rest = (
                "" if test.without_repeated is None else f" Without them, {metric} is {number(test.without_repeated)}."
            )
            share = test.repeated_rows / test.rows
            remarks.append(f"{test.repeated_rows:,} test rows ({share:.0%}) are copies of a training row.{rest}")
        newer = len(self.best) - result.complete_trials
        if newer > 0:
            remarks.append(
                f"{newer} more trials have completed since this model was chosen. The run's end chooses again."
            )
        return remarks

    def as_json(self) -> dict[str, Any]:
        def brief(trial: FrozenTrial) -> dict[str, Any]:
            size = Record.of(trial).parameters
            return {"number": trial.number, "value": trial.value, "params": trial.params, "parameters": size}

        result, best = self.result, self.best
        return {
            "study": self.name,
            **self.status.as_json(),
            "metric": self.definition.metric,
            "direction": metric_named(self.definition.metric).direction,
            "trials": self.counts,
            "best_trial": brief(best[0]) if best else None,
            "test": result and result.test.model_dump(mode="json", exclude={"left_out", "by"}),
            "split": self.definition.data.split.model_dump(mode="json"),
            "refitted_rows": result.refit.rows if result and result.refit else None,
            "classes": list(self.definition.data.target.classes),
            "model": result and result.blend.model_dump(mode="json") | {"parameters": result.parameters},
            "history": [moment.model_dump() for moment in self.history],
            "training_seconds": seconds_trained(self.trials),
            "has_stalled": bool(self.gains and self.gains.has_stalled),
            "baselines": [baseline.model_dump(exclude={"left_out"}) for baseline in self.baselines],
            "pareto_front": [brief(trial) for trial in self.front],
            "notes": [*self.remarks(), *self.definition.data.notes],
        }

    def frame(self) -> pd.DataFrame:
        """One row for each trial."""
        import pandas as pd

        metrics = metrics_of(self.definition.data.target.task)
        rows = []
        for trial in self.trials:
            record = Record.of(trial)
            outcome = {"number": trial.number, "state": STATES[trial.state], "value": trial.value}
            rows.append({**outcome, **record.user_attrs(), "origin": str(record.origin)})
        facts = pd.DataFrame(rows, columns=["number", "state", "value", *_FACTS, *metrics, "origin", "error"])
        facts = facts.astype(dict.fromkeys(("parameters", "epochs_trained", "best_epoch"), "Int64"))
        # As arrays, so that a width stays a whole number where shallower trials leave gaps.
        names = sorted({name for trial in self.trials for name in trial.params})
        params = {name: pd.array([trial.params.get(name) for trial in self.trials]) for name in names}
        return facts.assign(**{f"{name}_parameter" if name in facts else name: each for name, each in params.items()})


def listing(study: Listed) -> dict[str, Any]:
    """One entry of `list --json`."""
    trials = {name: study.states[state] for state, name in STATES.items()}
    best = study.best if study.best is not None and math.isfinite(study.best) else None
    return {"study": study.name, **study.status.as_json(), "trials": trials, "metric": study.metric, "best": best}


def _scored_better(metric: str, other: Baseline, test: Scores) -> bool:
    if other.left_out and test.left_out:
        own = Estimate(test.metrics[metric], test.left_out)
        return is_clearly_better(metric, Estimate(other.value, other.left_out), own)
    return all(as_loss(metric, other.value) < as_loss(metric, end) for end in test.interval or [other.value])


def _beats_guessing(metric: str, test: Scores) -> bool:
    """Without a paired test, the whole interval must."""
    if test.beats_guessing is not None:
        return test.beats_guessing
    return all(as_loss(metric, end) < as_loss(metric, test.baseline or 0) for end in test.interval or ())
