"""The named variants. The command line's choices and a study file's validation both come from here."""

from typing import Literal, NamedTuple

Task = Literal["classification", "regression"]
ModelKind = Literal["dense", "conv"]
SamplerName = Literal["tpe", "random", "grid"]
PrunerName = Literal["median", "hyperband", "halving", "none"]
Training = Literal["tuned", "plain"]
ExportFormat = Literal["keras", "savedmodel"]
MetricName = Literal[
    "accuracy", "balanced_accuracy", "f1", "precision", "recall", "roc_auc", "log_loss", "rmse", "mae", "r2"
]


class Metric(NamedTuple):
    task: Task
    maximize: bool
    tunes_threshold: bool = False


METRICS: dict[str, Metric] = {
    "accuracy": Metric("classification", True),
    "balanced_accuracy": Metric("classification", True, tunes_threshold=True),
    "f1": Metric("classification", True, tunes_threshold=True),
    "precision": Metric("classification", True, tunes_threshold=True),
    "recall": Metric("classification", True, tunes_threshold=True),
    "roc_auc": Metric("classification", True),
    "log_loss": Metric("classification", False),
    "rmse": Metric("regression", False),
    "mae": Metric("regression", False),
    "r2": Metric("regression", True),
}


def as_loss(metric: str, value: float) -> float:
    """The value with its sign set so that lower is better."""
    return -value if METRICS[metric].maximize else value
