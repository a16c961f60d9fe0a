"""What the kinds that stand for numbers share. Each turns its values into named parts, which are scaled here."""

import numpy as np

from automl.data.columns.kind import Dropped, Features, Fitted, Tally
from automl.errors import counted
from automl.spec.encoding import Column, Scale

_MAX_WHOLE_NUMBERS = 128
_FARTHEST = 1e100  # some programs write the largest number for "no data", and its square is infinite

Parts = dict[str, np.ndarray]


def fit(column: Column, parts: Parts, missing: np.ndarray, plain: bool, as_codes: bool = True) -> Fitted | Dropped:
    """With `as_codes`, a part of few whole numbers is offered as a category too."""
    known = {name: part[~np.isnan(part)] for name, part in parts.items()}
    varying = {name: part for name, part in known.items() if len(part) and part.min() < part.max()}
    if not varying and (missing.all() or not missing.any()):
        return Dropped("constant")
    whole = {name: _whole_numbers(part) for name, part in varying.items()} if as_codes and not plain else {}
    return Fitted(
        column.replace(
            scales={name: _scale(part, plain) for name, part in varying.items()},
            whole_numbers={name: levels for name, levels in whole.items() if levels},
            marks_missing=bool(missing.any()),
        )
    )


def apply(column: Column, parts: Parts, missing: np.ndarray) -> Features:
    return Features(
        numbers=[_scaled(parts[name], scale) for name, scale in column.scales.items()],
        flags=[missing] if column.marks_missing else [],
        codes=[_codes(parts[name], np.array(known)) for name, known in column.whole_numbers.items()],
    )


def is_outside(column: Column, values: np.ndarray) -> np.ndarray | None:
    """Which values lie well outside the training range."""
    scale = column.scales.get("value")
    if scale is None:
        return None
    margin = (scale.high - scale.low) / 10
    return (values < scale.low - margin) | (values > scale.high + margin)


def compare(place: str, column: Column, tally: Tally, span: str = "") -> list[str]:
    if tally.unusual.count <= 0.02 * tally.rows:
        return []
    return [f"{place}: {counted(tally.unusual.count, 'value is', 'values are')} well outside the training range{span}."]


def _scaled(part: np.ndarray, scale: Scale) -> np.ndarray:
    return np.where(np.isnan(part), 0.0, (part - scale.center) / scale.spread)


def _codes(part: np.ndarray, known: np.ndarray) -> np.ndarray:
    """1-based positions in the ascending known values, and 0 for any other."""
    codes = known.searchsorted(part, "right")
    return codes * (known[codes - 1] == part)


def _scale(part: np.ndarray, plain: bool) -> Scale:
    part = np.clip(part, -_FARTHEST, _FARTHEST)
    low, lower, median, upper, high = np.quantile(part, [0, 0.25, 0.5, 0.75, 1])
    span = max(high - low, 1 / _FARTHEST)
    step = 10.0 ** (np.floor(np.log10(span)) - 2)  # the exact ends would be two of the user's cells
    ends = {"low": np.floor(round(low / step, 6)) * step, "high": np.ceil(round(high / step, 6)) * step}
    if plain:
        return Scale(center=part.mean(), spread=part.std() or 1.0, **ends)
    # A column that is mostly one value has no interquartile range.
    spread = upper - lower if upper > lower else min(high - low, 2 * part.std())
    return Scale(center=median, spread=spread or 1.0, **ends)


def _whole_numbers(part: np.ndarray) -> tuple[float, ...]:
    """The values of a column such as the hour, where each may matter on its own."""
    if (part != np.round(part)).any():
        return ()
    distinct, counts = np.unique(part, return_counts=True)
    if not 2 < len(distinct) <= min(_MAX_WHOLE_NUMBERS, len(part) / 50):
        return ()
    return tuple(distinct[counts >= 5].tolist())
