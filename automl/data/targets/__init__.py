"""The column to predict: one file for each task, which reads it, describes it and encodes it."""

import numpy as np

from automl.data.read.table import Table
from automl.data.targets import classes, numbers
from automl.data.targets.answers import Answers, Reader
from automl.spec.choices import TaskName
from automl.spec.encoding import Target

TARGETS: dict[TaskName, Reader] = {
    "classification": classes.READER,
    "regression": numbers.READER,
}


def read_answers(table: Table, name: str, target: Target, verbatim: bool = False) -> Answers:
    """The table's column `name`, read as `target` says. `verbatim` labels, such as folders, are never numbers."""
    return TARGETS[target.task].read(table, name, target, verbatim)


def encode_answers(target: Target, answers: Answers) -> np.ndarray:
    return TARGETS[target.task].encode(target, answers)
