"""Find the lines below a table that are no examples: a row of totals, or a remark in the target's column."""

import numpy as np

from automl.data.read.cells import text
from automl.data.read.table import Table
from automl.data.targets import TARGETS
from automl.data.targets.answers import Answers

_LAST_ROWS = 5
_TOTAL = r"((grand|sub) ?)?(totals?|sum|summe|gesamt|average|mean):?"


def footer_rows(table: Table, target: str, answers: Answers) -> np.ndarray:
    """A mask of those among the last rows that have an answer and must not count."""
    count, footers = len(table.frame), np.zeros(len(table.frame), bool)
    if count <= 2 * _LAST_ROWS:
        return footers
    last = table.frame[-_LAST_ROWS:].apply(text)
    for row, (_, cells) in enumerate(last.iterrows(), count - _LAST_ROWS):
        filled = cells[cells != ""]
        is_lone_label = len(cells) > 2 and list(filled.index) == [target] == [cells.index[0]]
        if is_lone_label and isinstance(answers.values[row], str):
            marks = filled
        else:
            marks = filled[filled.str.fullmatch(_TOTAL, case=False)]
        # A word that stands in other rows too is a value of its column.
        is_marked = any((text(table.frame[name]) == word).sum() == 1 for name, word in marks.items())
        footers[row] = is_marked or TARGETS[answers.target.task].is_sum(answers, row)
    return footers & answers.present
