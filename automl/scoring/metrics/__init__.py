"""The metrics. A new one is a file here and an entry in `METRICS`. The tests compare each with scikit-learn's."""

from automl.scoring.metrics import accuracy, brier, errors, f1, log_loss, own, ranking
from automl.scoring.metrics.metric import Metric
from automl.spec.choices import TaskName
from automl.spec.own import OwnMetric

# In the order in which they are shown.
METRICS: dict[str, Metric] = {
    "accuracy": accuracy.ACCURACY,
    "balanced_accuracy": accuracy.BALANCED_ACCURACY,
    "f1": f1.F1,
    "precision": f1.PRECISION,
    "recall": f1.RECALL,
    "roc_auc": ranking.ROC_AUC,
    "average_precision": ranking.AVERAGE_PRECISION,
    "log_loss": log_loss.LOG_LOSS,
    "brier": brier.BRIER,
    "rmse": errors.RMSE,
    "mae": errors.MAE,
    "r2": errors.R2,
}


def metric_named(name: str) -> Metric:
    return own.metric_of(name) if isinstance(name, OwnMetric) else METRICS[name]


def metrics_of(task: TaskName) -> list[str]:
    return [name for name, metric in METRICS.items() if metric.task == task]


def as_loss(metric: str, value: float) -> float:
    """The value with its sign set so that lower is better."""
    return -value if metric_named(metric).maximize else value
