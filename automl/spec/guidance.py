"""What helps to act on a model. All is fitted on its training and validation rows, and holds none of them."""

from automl.spec.frozen import Frozen

Numbers = tuple[float, ...]


class Thresholds(Frozen):
    """What calling the positive class from each threshold did on the validation rows, from the highest down."""

    thresholds: Numbers
    shares: Numbers  # of all rows, that were called
    precisions: Numbers
    recalls: Numbers


class Term(Frozen):
    """What one column adds to the log of an error's usual size. In its own values, so any encoding fits."""

    column: str | None  # None is the prediction
    part: str | None = None  # of `Column.scales`, with straight lines between the `knots`
    knots: Numbers = ()
    levels: tuple[str, ...] = ()  # or of a category
    values: Numbers = ()


class Errors(Frozen):
    """The answer less the prediction, over its usual size: its quantiles in each band of the predictions."""

    log_size: float
    terms: tuple[Term, ...]
    bands: Numbers  # the middle prediction of each
    quantiles: tuple[Numbers, ...]


class Bins(Frozen):
    """How a column's encoded values, or the predictions, were spread."""

    edges: Numbers = ()
    counts: Numbers  # by weight, and adding up to as many rows as they are worth
    independence: float  # what a row is worth, where those of a group or a period are alike


class Calibration(Frozen):
    """Of the validation predictions."""

    rows: float  # independent ones that they are worth
    usual: Numbers  # their mean
    predictions: Bins
    chances: Numbers = ()  # quantiles of the probability that the right class got
    errors: Errors | None = None


class ColumnProfile(Frozen):
    bins: Bins
    values: tuple[Numbers, ...]  # its numbers, flags and codes in each of some equal shares of the rows
    vector: Numbers = ()  # the mean of an encoder's


class Profile(Frozen):
    """Of the training rows, each column on its own."""

    columns: dict[str, ColumnProfile]


class Guidance(Frozen):
    """An older study or export lacks some or all."""

    thresholds: Thresholds | None = None
    calibration: Calibration | None = None
    profile: Profile | None = None
