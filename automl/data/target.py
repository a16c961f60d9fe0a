"""Read the column to predict, and describe it from the training rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from automl.data import values
from automl.data.table import Table
from automl.errors import InputError, did_you_mean, some
from automl.spec.choices import Task
from automl.spec.encoding import Target
from automl.spec.options import Cut

MAX_CLASSES = 2_000
_MAX_NUMERIC_CLASSES = 20
_RARE = 10
_AFFIRMATIVE = ("1", "yes", "y", "true", "t", "positive", "pos")


class Answers(NamedTuple):
    """A target column: labels with "" for none, or floats with NaN for none."""

    task: Task
    values: np.ndarray
    label_type: Any = "str"

    @property
    def present(self) -> np.ndarray:
        return self.values != "" if self.task == "classification" else ~np.isnan(self.values)

    def rows(self, keep: np.ndarray) -> "Answers":
        return self._replace(values=self.values[keep])

    def without(self, rows: np.ndarray) -> "Answers":
        """The same rows, with no answer in these."""
        return self._replace(values=np.where(rows, "" if self.task == "classification" else np.nan, self.values))


def read_answers(
    table: Table,
    name: str,
    task: Task | None,
    cut: Cut | None = None,
    verbatim: bool = False,
    known: tuple[str, ...] = (),
) -> Answers:
    """`verbatim` labels, such as the names of folders, are never taken for numbers or missing marks.

    Nor are the `known` classes of a trained model.
    """
    cells = table.frame[name]
    written = values.text(cells)
    share = 0.0 if verbatim else values.number_share(written)
    numeric = share == 1 and not values.has_leading_zeros(written)
    if cut is not None and share > 0:
        numbers = _numbers(table, name)
        labels = np.where(np.isnan(numbers), "", np.where(numbers >= cut.at, cut.above, cut.below))
        return Answers("classification", labels.astype(object))

    if task is None and share > 0.9 and not values.has_leading_zeros(written):
        numbers = values.numbers(table, name).values
        distinct = np.unique(numbers[~np.isnan(numbers)])
        few = len(distinct) <= min(_MAX_NUMERIC_CLASSES, len(numbers) / 5) and (distinct % 1 == 0).all()
        task = "classification" if len(distinct) <= 2 or few else "regression"
    if task == "regression":
        return Answers("regression", _numbers(table, name))
    if numeric:  # among numbers `NA` is no class, and `1.0` is `1` when a file has both
        written = written.where(~written.str.lower().isin(values.NOT_A_VALUE) | written.isin(known), "")
        short = written.str.replace(r"[.,]0+$", "", regex=True)
        written = written.where(~short.isin(known or written.unique()), short)
    return Answers("classification", written.to_numpy(object), _label_type(cells))


def fit_target(name: str, answers: Answers, positive: str | None, cut: Cut | None) -> tuple[Target, list[str]]:
    """Describe the target from the training rows' answers."""
    known = answers.values
    if answers.task == "regression":
        if positive is not None:
            raise InputError(f"--positive names a class, but {name!r} is a number. Remove it, or pass --task.")
        if known.min() == known.max():
            raise InputError(f"The target {name!r} is {known[0]:g} in every training row. Choose another --target.")
        never_negative = bool(known.min() >= 0)
        return Target(
            name=name, task="regression", mean=known.mean(), spread=known.std(), never_negative=never_negative
        ), []

    counts = pd.Series(known).value_counts()
    counts = counts[sorted(counts.index, key=_natural_order)]
    classes = tuple(counts.index)
    if len(classes) < 2:
        raise InputError(f"The target {name!r} is {classes[0]!r} in every training row. Choose another --target.")
    target = Target(
        name=name,
        task="classification",
        classes=classes,
        label_type=answers.label_type,
        positive=_positive(name, counts, positive or (cut.above if cut else None)),
        shares=tuple((counts / counts.sum()).tolist()),
        cut=cut,
    )
    notes = []
    if rare := list(counts.index[counts < _RARE]):
        notes.append(f"Fewer than {_RARE} training rows have the class {some(rare)}, so expect it to be missed.")
    folded = pd.Index(classes).str.casefold()
    if len(classes) <= 20 and folded.has_duplicates:
        twins = some(np.array(classes)[folded.duplicated(keep=False)], 4)
        notes.append(f"The classes {twins} differ only in letter case, and are kept apart.")
    return target, notes


def check_class_count(name: str, answers: Answers) -> None:
    if answers.task == "classification":
        count = len(pd.unique(answers.values))
        if count > MAX_CLASSES or count > max(10, len(answers.values) / 2):
            raise InputError(
                f"The target {name!r} has {count:,} different values in {len(answers.values):,} rows. Classes must "
                f"repeat, and the limit is {MAX_CLASSES:,}. Choose another --target, or pass --task regression."
            )


def encode_answers(target: Target, answers: Answers) -> np.ndarray:
    """Numbers as they are, or class indices. Labels that training never saw come after the known classes."""
    if target.task == "regression":
        return answers.values.astype(np.float64)
    codes = pd.Index(target.classes).get_indexer(answers.values)
    codes[codes < 0] = len(target.classes) + pd.factorize(answers.values[codes < 0])[0]
    return codes.astype(np.int32)


def _numbers(table: Table, name: str) -> np.ndarray:
    parsed = values.numbers(table, name)
    if parsed.unreadable.any():
        raise InputError(
            f"{table.name}: the target {name!r} has {parsed.unreadable.sum():,} values that are not numbers "
            f"({some(table.frame[name][parsed.unreadable].unique())}). Correct or empty them, or pass "
            "--task classification."
        )
    return parsed.values


def _label_type(cells: pd.Series) -> str:
    kind = pd.api.types.infer_dtype(cells, skipna=True)
    return {"boolean": "bool", "integer": "int", "floating": "float"}.get(kind, "str")


def _natural_order(label: str) -> tuple[float, str, str]:
    return (int(label) if label.removeprefix("-").isdecimal() and len(label) < 19 else np.inf, label.casefold(), label)


def _positive(name: str, counts: pd.Series, wanted: str | None) -> int | None:
    """The class that precision and recall speak of: the named one, else a "yes", else the rarer."""
    classes = list(counts.index)
    if wanted is None:
        affirmative = [i for i, label in enumerate(classes) if label.casefold() in _AFFIRMATIVE]
        coded = all(label.isdecimal() for label in classes) and "0" not in classes  # 1 and 2 say nothing
        found = affirmative[0] if len(affirmative) == 1 and not coded else int(counts.argmin())
        return found if len(classes) == 2 else None
    if len(classes) != 2:
        raise InputError(f"--positive needs two classes, and {name!r} has {len(classes)}. Remove it.")
    if wanted.strip() not in classes:
        raise InputError(f"The target {name!r} has no class {wanted!r}. {did_you_mean(wanted, classes)}")
    return classes.index(wanted.strip())
