"""Find the lines below a table that are no examples: a row of totals, or a remark in the target's column."""

import numpy as np

from automl.data import values
from automl.data.table import Table
from automl.data.target import Answers

_LAST_ROWS = 5
_TOTAL = r"((grand|sub) ?)?(totals?|sum|summe|gesamt|average|mean):?"


def footer_rows(table: Table, target: str, answers: Answers) -> np.ndarray:
    """A mask of those among the last rows that have an answer and must not count."""
    count, footers = len(table.frame), np.zeros(len(table.frame), bool)
    if count <= 2 * _LAST_ROWS:
        return footers
    last = table.frame[-_LAST_ROWS:].apply(values.text)
    for row, cells in zip(range(count - _LAST_ROWS, count), (cells for _, cells in last.iterrows()), strict=True):
        filled = cells[cells != ""]
        marks = filled[filled.str.fullmatch(_TOTAL, case=False)]
        if len(cells) > 2 and list(filled.index) == [target] == [cells.index[0]] and answers.task == "classification":
            marks = filled
        # A word that stands in other rows too is a value of its column.
        footers[row] = any((values.text(table.frame[name]) == word).sum() == 1 for name, word in marks.items())
        if answers.task == "regression" and np.count_nonzero(above := np.nan_to_num(answers.values[:row])) >= 10:
            footers[row] |= bool(above.min() >= 0 and np.isclose(answers.values[row], above.sum(), rtol=1e-4))
    return footers & answers.present
