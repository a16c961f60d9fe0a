"""Choose a new study's split."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from automl.data.columns import KINDS, detect
from automl.data.columns.kind import Sample
from automl.data.examples import Examples
from automl.data.read.cells import categories
from automl.data.read.table import Table
from automl.data.split import draw
from automl.data.split.draw import Structure
from automl.data.split.places import TEST, Split
from automl.data.targets import TARGETS
from automl.errors import InputError, some
from automl.spec.definition import SplitRule
from automl.spec.encoding import Column
from automl.spec.inputs import TRAITS
from automl.spec.settings import Settings

MIN_ROWS = 20
_MAX_VALIDATION_ROWS = 50_000


def choose_split(
    sources: Sequence[Examples], used: np.ndarray, settings: Settings, seconds: float
) -> tuple[SplitRule, Split]:
    """`sources` has only the `used` rows. `seconds` is the time that the search will have."""
    data, structures = sources[0], [_structure(examples, settings) for examples in sources]
    if len(data) < MIN_ROWS:
        raise InputError(f"{data.raw.table.name} has {len(data)} rows with a target. Give at least {MIN_ROWS}.")
    TARGETS[data.answers.target.task].check(data.answers)
    if len(sources) == 1:
        is_test = draw.hold_out(structures[0], settings.test_fraction)
        training, test = structures[0].rows(~is_test), structures[0].rows(is_test)
    else:
        training, test = structures
        is_test = np.arange(len(data) + len(sources[1])) >= len(data)
        _check_apart(training, test, settings)

    rule = _rule(data, training, settings, seconds)
    places = np.full(len(is_test), TEST, np.int8)
    places[~is_test] = draw.assign_folds(training, rule.folds, rule.validation_fraction)
    return rule, Split(used, places, draw.resampling_units(test))


def _rule(data: Examples, training: Structure, settings: Settings, seconds: float) -> SplitRule:
    rows, traits = len(training.strata), TRAITS[data.raw.kind]
    usual = 0.1 if rows >= traits.many else 0.2
    holdout = SplitRule(
        folds=1,
        validation_fraction=settings.validation_fraction or min(usual, _MAX_VALIDATION_ROWS / rows),
        group=settings.group,
        time=settings.time,
    )
    allows_folds = traits.has_folds and not settings.time
    if settings.folds:
        if settings.folds > 1 and not allows_folds:
            raise InputError("Images and --time validate on a single holdout. Remove folds.")
        return holdout.replace(folds=settings.folds)
    is_affordable = rows * (1 + data.raw.table.frame.shape[1] / 50) <= 1000 * max(seconds, 30)
    if not allows_folds or not is_affordable or settings.is_plain or settings.validation_fraction:
        return holdout
    units = rows if training.groups is None else len(pd.unique(training.groups))
    return holdout.replace(folds=min(units, 10 if 200 <= rows <= 2000 else 5))


def _structure(examples: Examples, settings: Settings) -> Structure:
    table, answers = examples.raw.table, examples.answers
    return Structure(
        strata=TARGETS[answers.target.task].strata(answers),
        groups=_groups(table, settings.group) if settings.group else None,
        times=_times(table, settings.time) if settings.time else None,
    )


def _groups(table: Table, wanted: str) -> np.ndarray:
    """Names that differ only in letter case are one group, and a row without a name is a group of its own."""
    names = np.asarray(categories(table.frame[table.column(wanted, "Choose one with --group.")]))
    return np.array([name.casefold() or row for row, name in enumerate(names)], object)


def _times(table: Table, wanted: str) -> np.ndarray:
    name = table.column(wanted, "Choose one with --time.")
    kind = "date" if detect(Sample(table.frame[name])) == "date" else "number"
    times = KINDS[kind].read(table, name, Column(name=name, kind=kind)).values
    if unusable := np.isnan(times).sum():
        raise InputError(
            f"{table.name}, column {name!r}: {unusable:,} rows hold no date or number "
            f"({some(table.frame[name][np.isnan(times)].unique())}), so --time cannot place them. Fill or remove them."
        )
    return times


def _check_apart(training: Structure, test: Structure, settings: Settings) -> None:
    if training.groups is not None and test.groups is not None:
        shared = [group for group in pd.Index(training.groups).intersection(test.groups) if isinstance(group, str)]
        if shared:
            raise InputError(
                f"The test data shares the groups {some(shared)} with the training data. Keep each in one."
            )
    if training.times is not None and test.times is not None and test.times.min() <= training.times.max():
        raise InputError(
            f"With --time {settings.time}, all test data must be later than the training data, and is not."
        )
