"""A model's guidance, from its rows and its validation predictions."""

import numpy as np

from automl.data.bags.rows import dense_of
from automl.data.dataset import Dataset
from automl.predictor.guidance import background, drift, uncertainty
from automl.scoring.decisions import of_rows
from automl.scoring.rules import thresholds_of
from automl.spec.definition import DataDefinition
from automl.spec.encoding import Encoding, TableEncoding, Target
from automl.spec.guidance import Calibration, ColumnProfile, Guidance, Profile
from automl.spec.layout import Layout

_SAMPLE_VALUES, _LEAST_SAMPLE = 4_000_000, 2_000


def guidance_of(data: Dataset, definition: DataDefinition, predictions: np.ndarray) -> Guidance:
    target, encoding, weights = data.target, definition.encoding, data.validation_weights
    shared = {
        "usual": np.atleast_1d(np.average(predictions, axis=0, weights=weights)).tolist(),
        "predictions": drift.fit_prediction_bins(predictions, target, weights, of_rows(data.units, data.validated)),
    }
    if target.classes:
        chances, rows = uncertainty.fit_chances(data, predictions)
        calibration = Calibration(rows=rows, chances=chances, **shared)
    else:
        errors, rows = uncertainty.fit_errors(data, encoding, predictions, is_timed=bool(definition.split.time))
        calibration = Calibration(rows=rows, errors=errors, **shared)
    thresholds = thresholds_of(data.validation_answers, predictions, target, weights)
    return Guidance(thresholds=thresholds, calibration=calibration, profile=profile_of(data, encoding))


def refitted(guidance: Guidance, before: Target, data: Dataset, encoding: Encoding) -> Guidance:
    """For the same members, trained again on these rows. Validation says nothing of other classes than it had."""
    profile = profile_of(data, encoding)
    for name, earlier in guidance.profile.columns.items() if guidance.profile else ():
        if own := profile.columns.get(name):  # these rows come without their groups and times
            profile.columns[name] = own.replace(bins=own.bins.replace(independence=earlier.bins.independence))
    if (before.classes, before.positive) != (data.target.classes, data.target.positive):
        return Guidance(profile=profile)
    return guidance.replace(profile=profile)


def profile_of(data: Dataset, encoding: Encoding) -> Profile:
    if not isinstance(encoding, TableEncoding):
        return Profile(columns={})
    layout = Layout.of(encoding)
    size = max(_LEAST_SAMPLE, _SAMPLE_VALUES // max(1, layout.size))
    rows = np.sort(np.random.default_rng(0).permutation(len(data.answers))[:size])
    dense, weights = dense_of(data.inputs)[rows], of_rows(data.weights, rows)
    count, columns = background.count_rows(len(encoding.columns), len(rows)), {}
    units, capped = of_rows(data.units, rows), background.capped(weights, len(rows), count)
    for column, slots in zip(encoding.columns, layout.slots.values(), strict=True):
        columns[column.name] = ColumnProfile(
            bins=drift.fit_bins(column, slots, dense, weights, units, len(rows) / len(data.answers)),
            values=background.fit_values(dense, capped, column, slots, count),
            vector=dense[:, slots.vectors].mean(axis=0, dtype=np.float64).round(5).tolist(),
        )
    return Profile(columns=columns)
