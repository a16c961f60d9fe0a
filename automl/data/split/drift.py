"""Find the column in whose order the target drifts: rows near in time share what other columns do not explain."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from automl.data.columns import date
from automl.data.columns.kind import Sample
from automl.data.columns.survey import Survey
from automl.data.read.table import words_of
from automl.data.split.probe import Probe

_FILLED = 0.5  # of the rows
_LEAST_TIMES = 5
_TELLS_TIME = 0.7  # the share of the time's variance, above which a column is only the time again
_SHUFFLES = 200  # so chance alone passes once in 200 times
_LEAST_SHARED = 0.003  # of the unexplained variance

# These describe a person or a thing, and say nothing of when its row came about.
_ATTRIBUTE = re.compile(
    r"birth|\bdob\b|\bborn\b|\bbday|geburt|gebore|naissance|nacimiento|nascita|\bhired?\b|built|founded|expir"
)
_VEHICLE = re.compile(r"\b(make|mileage|odometer|km|mpg|transmission|horsepower)\b")  # whose year is its model's
_STAMP = re.compile(r"timestamp|\b(ts|dt|epoch|unix|date|datetime|time|at|created|updated|month|period|yyyymm|ym)\b")
_STAMP_RANGES = {"seconds since 1970": (3e8, 3e9), "milliseconds": (3e11, 3e12), "yyyymm": (190_001, 210_001)}
_YEAR = re.compile(r"\b(year|yr|jahr|season)\b")
_COUNTER = re.compile(r"(\w+ )?(?P<unit>quarter|month|period|week|day|time|step)( (number|no|num|index|idx|id))?")
_CYCLES = {"quarter": 4, "month": 12, "period": 12, "week": 12, "day": 31}  # a counter has more values than these


class Drift(NamedTuple):
    name: str
    times: np.ndarray
    shared: float


def time_columns(survey: Survey, names: list[str]) -> dict[str, np.ndarray]:
    """The columns that could say when a row came about, with their values."""
    found, is_of_vehicles = {}, any(_VEHICLE.search(" ".join(words_of(name))) for name in names)
    for name in names:
        words = " ".join(words_of(name))
        if _ATTRIBUTE.search(words) or (is_of_vehicles and words in ("year", "model year")):
            continue
        may_be_number = _STAMP.search(words) or _YEAR.search(words) or _COUNTER.fullmatch(words)
        if not (may_be_number or date.detect(Sample(survey.table.frame[name]))):
            continue
        read = survey.as_found(name) or survey.read(name, "number")  # a week in each row looks like an id
        if read.column.kind not in ("date", "number"):
            continue
        known = read.values[~np.isnan(read.values)]
        if len(known) < _FILLED * len(read.values) or len(pd.unique(known)) < _LEAST_TIMES:
            continue
        if read.column.kind == "date" or _counts_time(words, known):
            found[name] = read.values
    return found


def drift(probe: Probe, name: str, times: np.ndarray) -> Drift | None:
    probe = probe.around(times)
    ranks = pd.Series(times[probe.rows]).rank().to_numpy()
    others = [other for other, values in probe.columns.items() if other != name and not _tells_time(values, ranks)]
    residuals = probe.residuals(others)
    residuals = np.clip(residuals, *np.quantile(residuals, [0.005, 0.995], axis=0))
    residuals = (residuals - residuals.mean(axis=0)) / np.maximum(residuals.std(axis=0), 1e-12)

    # Spans of time from very long to very short, each against the same spans with the rows shuffled.
    counts = [count for count in (3, 10, 40, 200) if count < len(ranks) / 6] + [len(ranks) // 3]
    spans = [pd.factorize(ranks * count // (len(ranks) + 1))[0] for count in counts]
    random = np.random.default_rng(0)
    shuffled = np.array([_between(spans, random.permutation(residuals)) for _ in range(_SHUFFLES)])
    usual, spread = shuffled.mean(axis=0), np.maximum(shuffled.std(axis=0), 1e-12)
    shared = _between(spans, residuals) - usual
    is_clear = shared / spread > ((shuffled - usual) / spread).max()
    strongest = shared[is_clear].max(initial=0)
    return Drift(name, times, strongest) if strongest > _LEAST_SHARED else None


def _counts_time(words: str, values: np.ndarray) -> bool:
    """Stamps, calendar years, or weeks and the like that are counted through and each have about as many rows."""
    low, high = values.min(), values.max()
    if _STAMP.search(words) and any(start <= low and high < end for start, end in _STAMP_RANGES.values()):
        return True
    if (values % 1).any():
        return False
    if _YEAR.search(words):
        return bool(low > 1900 and high < 2100)
    counter, counts = _COUNTER.fullmatch(words), np.unique(values, return_counts=True)[1]
    is_even = counts.std() < 0.3 * counts.mean() + counts.mean() ** 0.5 and high - low < 3 * len(counts)
    return bool(counter and len(counts) > _CYCLES.get(counter["unit"], 100) and is_even)


def _tells_time(values: np.ndarray, ranks: np.ndarray) -> bool:
    """Such as the year beside a date. A model would explain the drift with it, and yet not know the future."""
    bands = np.searchsorted(np.unique(np.quantile(values, np.linspace(0, 1, min(32, len(values) // 8)))), values)
    standardised = (ranks - ranks.mean()) / max(ranks.std(), 1e-12)
    return bool(_between([pd.factorize(bands)[0]], standardised[:, None])[0] > _TELLS_TIME)


def _between(spans: list[np.ndarray], values: np.ndarray) -> np.ndarray:
    """For each way to part the rows, the share of the variance of standardised values that lies between the parts."""
    return (
        np.array(
            [sum((np.bincount(own, column) ** 2 / np.bincount(own)).sum() for column in values.T) for own in spans]
        )
        / values.size
    )
