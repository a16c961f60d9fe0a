"""Intervals around a number, and the classes that cannot be ruled out."""

import numpy as np

from automl.data.bags.rows import dense_of
from automl.data.dataset import Dataset
from automl.data.inputs.encode import decoded
from automl.scoring import conformal
from automl.scoring.decisions import of_rows
from automl.spec.encoding import Encoding, TableEncoding, Target
from automl.spec.guidance import Calibration, Errors, Numbers, Term
from automl.spec.layout import Layout

_MOST_ROWS = 20_000
_KNOTS, _MOST_KNOTS = 8, 24  # the second for a column such as the hour, where each value is one
_LEAST_ROWS = 5
_MOST_LEVELS = 30
_MOST_FEATURES = 500  # with more, the size of an error follows from the prediction alone
_FOLDS = 5
_BAND_ROWS, _MOST_BANDS = 600, 5


def fit_chances(data: Dataset, probabilities: np.ndarray) -> tuple[Numbers, float]:
    """And the independent rows that they are worth."""
    chances, weights = probabilities[np.arange(len(probabilities)), data.validation_answers], data.validation_weights
    units = of_rows(data.units, data.validated)
    return conformal.quantiles_of(chances, weights), conformal.independent_rows(-chances, weights, units)


def fit_errors(data: Dataset, encoding: Encoding, predictions: np.ndarray, is_timed: bool) -> tuple[Errors, float]:
    """And the independent rows that each band is worth."""
    sample = slice(None, None, 1 + len(predictions) // _MOST_ROWS)
    rows, predictions = data.validated[sample], predictions[sample]
    errors, weights, units = data.answers[rows] - predictions, of_rows(data.weights, rows), of_rows(data.units, rows)
    values = _Values(encoding, dense_of(data.inputs)[rows] if encoding.columns else np.empty(0), predictions)
    terms = _terms(encoding, values)
    bases = [_basis(term, values.of(term)) for term in terms]
    means = [basis.mean(axis=0) for basis in bases]
    features = np.hstack([np.ones((len(rows), 1)), *(basis - mean for basis, mean in zip(bases, means, strict=True))])
    folds = np.unique(rows if units is None else units, return_inverse=True)[1] % _FOLDS
    if not folds.any():  # a single unit
        folds = np.arange(len(rows)) % _FOLDS
    coefficients, sizes = conformal.fit_sizes(features, 1 + bases[0].shape[1], errors, weights, folds)

    parts = np.split(coefficients[1:], np.cumsum([basis.shape[1] for basis in bases])[:-1])
    independent = conformal.independent_rows(np.abs(errors) / sizes, weights, units)
    bands = np.array_split(np.argsort(predictions), np.clip(int(independent // _BAND_ROWS), 1, _MOST_BANDS))

    def quantiles(band: np.ndarray) -> Numbers:
        if not is_timed:
            return conformal.quantiles_of((errors / sizes)[band], of_rows(weights, band))
        # That the model was too low in one period does not say that, trained again, it will be in the next.
        both_ways = np.outer([1, -1], (errors / sizes)[band]).ravel()
        return conformal.quantiles_of(both_ways, of_rows(weights, np.tile(band, 2)))

    found = Errors(
        log_size=coefficients[0],
        terms=tuple(map(_with_values, terms, parts, means, strict=True)),
        bands=tuple(float(predictions[band].mean()) for band in bands),
        quantiles=tuple(map(quantiles, bands)),
    )
    return found, independent / len(bands)


def plausible(calibration: Calibration, probabilities: np.ndarray, called: np.ndarray, coverage: float) -> np.ndarray:
    """(rows, classes). The likeliest class and the one that is called are always among them."""
    least = conformal.quantile(calibration.chances, 1 - conformal.corrected(coverage, calibration.rows))
    return (probabilities >= np.minimum(least, probabilities.max(axis=1, keepdims=True))) | (
        np.arange(probabilities.shape[1]) == called[:, None]
    )


def interval(
    calibration: Calibration,
    encoding: Encoding,
    target: Target,
    dense: np.ndarray,
    predictions: np.ndarray,
    coverage: float,
) -> tuple[np.ndarray, np.ndarray]:
    """An answer falls below it as often as above. It always holds the prediction."""
    errors, tail = calibration.errors, (1 - conformal.corrected(coverage, calibration.rows)) / 2
    assert errors
    values, logs = _Values(encoding, dense, predictions), np.full(len(predictions), errors.log_size)
    for term in errors.terms:
        if (own := values.of(term)) is not None:
            logs += np.append(term.values, 0)[own] if term.levels else np.interp(own, term.knots, term.values)
    below, above = (
        np.exp(logs)
        * np.interp(predictions, errors.bands, [conformal.quantile(band, end) for band in errors.quantiles])
        for end in (tail, 1 - tail)
    )
    lower, upper = predictions + np.minimum(below, 0), predictions + np.maximum(above, 0)
    return np.maximum(lower, 0) if target.never_negative else lower, upper


class _Values:
    """Those that terms speak of, for some encoded rows."""

    def __init__(self, encoding: Encoding, dense: np.ndarray, predictions: np.ndarray) -> None:
        self._encoding, self._dense, self._predictions = encoding, dense, predictions
        self._columns = {column.name: column for column in encoding.columns}
        self._slots = Layout.of(encoding).slots if isinstance(encoding, TableEncoding) else {}

    def of(self, term: Term) -> np.ndarray | None:
        """Numbers, or positions in the term's levels with -1 for any other. None where this encoding has none."""
        if term.column is None:
            return self._predictions
        column, slots = self._columns.get(term.column), self._slots.get(term.column)
        if column is None or slots is None or not isinstance(self._encoding, TableEncoding):
            return None
        if term.levels and column.levels:
            places = {level: place for place, level in enumerate(term.levels)}
            by_code = np.array([-1, *(places.get(level, -1) for level in column.levels)])
            return by_code[self._dense[:, slots.codes[0]].astype(int)]
        if term.part not in column.scales:
            return None
        encoded = self._dense[:, slots.numbers[list(column.scales).index(term.part)]].astype(np.float64)
        return decoded(self._encoding, column, encoded, term.part)


def _terms(encoding: Encoding, values: _Values) -> list[Term]:
    """The prediction's comes first."""

    def with_knots(term: Term, center: float = 0.0) -> Term:
        """Values that several rows share, or else rounded quantiles, so that no knot is a cell."""
        own = values.of(term)
        assert own is not None
        knots, rows = np.unique(own, return_counts=True)
        if len(knots) <= _MOST_KNOTS and rows.min() >= _LEAST_ROWS:
            return term.replace(knots=tuple(np.unique([float(f"{knot:.6g}") for knot in knots]).tolist()))
        digits = 2 if term.column else 6
        steps = np.quantile(own, np.linspace(0.01, 0.99, _KNOTS)) - center
        return term.replace(knots=tuple(np.unique([center + float(f"{step:.{digits}g}") for step in steps]).tolist()))

    first = with_knots(Term(column=None))
    if len(encoding.columns) > _MOST_FEATURES:
        return [first]
    terms = [
        with_knots(Term(column=column.name, part=part), scale.center)
        for column in encoding.columns
        for part, scale in column.scales.items()
    ]
    terms += [
        Term(column=column.name, levels=column.levels[:_MOST_LEVELS]) for column in encoding.columns if column.levels
    ]
    return [first, *terms] if sum(len(term.knots or term.levels) for term in terms) <= _MOST_FEATURES else [first]


def _basis(term: Term, values: np.ndarray | None) -> np.ndarray:
    """A flag for each level, or a ramp from each knot to the next."""
    assert values is not None
    if term.levels:
        return (values[:, None] == np.arange(len(term.levels))).astype(float)
    return np.clip((values[:, None] - term.knots[:-1]) / np.diff(term.knots), 0, 1)


def _with_values(term: Term, coefficients: np.ndarray, means: np.ndarray) -> Term:
    values = coefficients if term.levels else np.append(0, np.cumsum(coefficients))
    return term.replace(values=tuple((values - coefficients @ means).round(4).tolist()))
