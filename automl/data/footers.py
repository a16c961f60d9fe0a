"""Find the lines below a table that are no examples: a row of totals, or a remark in the target's column."""

import re

import numpy as np
import pandas as pd

from automl.data.read.cells import text
from automl.data.read.table import Table
from automl.data.targets import TARGETS
from automl.data.targets.answers import Answers

_LAST_ROWS = 5
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


def footer_rows(table: Table, target: str, answers: Answers) -> np.ndarray:
    """A mask of those among the last rows that have an answer and must not count."""
    count, footers = len(table.frame), np.zeros(len(table.frame), bool)
    if count <= 2 * _LAST_ROWS:
        return footers
    names, last = list(table.frame), table.frame[-_LAST_ROWS:].to_numpy(object)
    for row, cells in enumerate(last, count - _LAST_ROWS):
        filled = {name: cell for name, cell in zip(names, text(pd.Series(cells)), strict=True) if cell}
        is_lone_label = len(names) > 2 and list(filled) == [target] == names[:1]
        if is_lone_label and isinstance(answers.values[row], str):
            marks = filled
        else:
            marks = {name: cell for name, cell in filled.items() if _TOTAL.fullmatch(cell)}
        # A word that stands in other rows too is a value of its column.
        is_marked = any((text(table.frame[name]) == word).sum() == 1 for name, word in marks.items())
        footers[row] = is_marked or TARGETS[answers.target.task].is_sum(answers, row)
    return footers & answers.present
