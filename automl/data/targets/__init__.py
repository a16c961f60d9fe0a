"""The column to predict: one file for each task, which reads it, describes it and encodes it."""

import numpy as np

from automl.data.read import cells
from automl.data.read.numbers import has_leading_zeros, number_share, read_numbers
from automl.data.read.table import Table
from automl.data.targets import classes, numbers
from automl.data.targets.answers import Answers, Reader
from automl.scoring.metrics import METRICS
from automl.spec.choices import TaskName
from automl.spec.encoding import Target
from automl.spec.settings import Settings

_MAX_NUMERIC_CLASSES = 20

TARGETS: dict[TaskName, Reader] = {
    "classification": classes.READER,
    "regression": numbers.READER,
}


def guess_task(table: Table, name: str, settings: Settings) -> TaskName:
    written = cells.text(table.frame[name])
    share = number_share(written)
    if settings.cut and share > 0:
        return "classification"
    if settings.task:
        return settings.task
    if settings.positive:
        return "classification"
    if share == 1 and settings.metric and METRICS[settings.metric].task == "regression":
        return "regression"  # asking for RMSE on ratings from 1 to 5 says that they are numbers
    if share <= 0.9 or has_leading_zeros(written):
        return "classification"
    values = read_numbers(table, name).values
    distinct = np.unique(values[~np.isnan(values)])
    are_codes = len(distinct) <= min(_MAX_NUMERIC_CLASSES, len(values) / 5) and (distinct % 1 == 0).all()
    return "classification" if len(distinct) <= 2 or are_codes else "regression"


def read_answers(table: Table, name: str, target: Target, verbatim: bool = False) -> Answers:
    """The table's column `name`, read as `target` says. `verbatim` labels, such as folders, are never numbers."""
    return TARGETS[target.task].read(table, name, target, verbatim)


def encode_answers(target: Target, answers: Answers) -> np.ndarray:
    return TARGETS[target.task].encode(target, answers)
