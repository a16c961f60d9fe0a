"""A target that is a number."""

import numpy as np

from automl.data.read.numbers import read_numbers
from automl.data.read.table import Table
from automl.data.targets.answers import Answers, Reader
from automl.errors import InputError, some
from automl.scoring.decisions import Weights
from automl.spec.encoding import Target


def read(table: Table, name: str, target: Target, verbatim: bool = False) -> Answers:
    found = read_numbers(table, name, target.decimal)
    if found.unreadable.any():
        raise InputError(
            f"{table.name}: the target {name!r} has {found.unreadable.sum():,} values that are not numbers "
            f"({some(table.frame[name][found.unreadable].unique())}). Correct or empty them, or pass "
            "--task classification."
        )
    return Answers(found.values, ~np.isnan(found.values), target.replace(decimal=found.decimal or target.decimal))


def check(answers: Answers) -> None:
    """Beyond these sizes, a square is infinite or 0."""
    largest = np.abs(answers.values[answers.present]).max(initial=0)
    if largest and not 1e-100 < largest < 1e100:
        raise InputError(
            f"The target {answers.target.name!r} has a size of up to {largest:g}, too extreme to compute with. "
            "Change its unit, or empty the cells that stand for no value."
        )


def strata(answers: Answers) -> np.ndarray:
    return np.searchsorted(np.quantile(answers.values, np.linspace(0, 1, 11)[1:-1]), answers.values)


def fit(answers: Answers, positive: str | None) -> tuple[Target, list[str]]:
    values, name = answers.values, answers.target.name
    if positive is not None:
        raise InputError(f"--positive names a class, but {name!r} is a number. Remove it, or pass --task.")
    if values.min() == values.max():
        raise InputError(f"The target {name!r} is {values[0]:g} in every training row. Choose another --target.")
    signs = {"never_negative": bool(values.min() >= 0), "always_positive": bool(values.min() > 0)}
    mean = float(np.average(values, weights=answers.weights))
    spread = float(np.sqrt(np.average((values - mean) ** 2, weights=answers.weights)))
    sizes = {"mean": mean, "median": _median(values, answers.weights), "spread": spread}
    return answers.target.replace(**sizes, **signs), []


def encode(target: Target, answers: Answers) -> np.ndarray:
    return answers.values.astype(np.float64)


def is_sum(answers: Answers, row: int) -> bool:
    above = np.nan_to_num(answers.values[:row])
    if np.count_nonzero(above) < 10 or above.min() < 0:
        return False
    return bool(np.isclose(answers.values[row], above.sum(), rtol=1e-4))


def _median(values: np.ndarray, weights: Weights) -> float:
    if weights is None:
        return float(np.median(values))
    return float(np.quantile(values, 0.5, method="inverted_cdf", weights=weights))


READER = Reader(read, check, strata, fit, encode, is_sum)
