"""Choose a new study's split."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from automl.data.columns import KINDS
from automl.data.examples import Examples
from automl.data.split import draw, infer
from automl.data.split.infer import Candidate
from automl.data.split.places import TEST, TRAIN_ONLY, Split
from automl.data.split.structure import Structure, group_codes, group_names, merged, read_times, time_kind
from automl.data.targets import TARGETS
from automl.errors import InputError, counted, some
from automl.spec.definition import SplitRule
from automl.spec.inputs import TRAITS
from automl.spec.settings import Settings

MIN_ROWS = 20
_MOST_WORK_FOR_FOLDS = 1000  # rows for each second of the timeout, with every 50 columns counting as a row more
_MAX_VALIDATION_ROWS = 50_000

FindCopies = Callable[[Examples, Sequence[str]], np.ndarray | None]  # their codes, with some columns left aside


def choose_split(
    sources: Sequence[Examples], used: np.ndarray, find_copies: FindCopies, settings: Settings, seconds: float
) -> tuple[SplitRule, Split]:
    """`sources` has only the `used` rows. `seconds` is the time that the search will have."""
    data, table = sources[0], sources[0].raw.table
    if len(data) < MIN_ROWS:
        raise InputError(
            f"{table.name} has {counted(len(data), 'row', 'rows')} with a target. Give at least {MIN_ROWS}."
        )
    TARGETS[data.answers.target.task].check(data.answers)
    is_chosen = bool(settings.group or settings.time)
    if is_chosen and settings.split == "random":
        raise InputError("--split random treats rows as independent, and --group and --time do not. Choose one.")
    if (settings.folds or 1) > 1 and (settings.time or not TRAITS[data.raw.kind].has_folds):
        raise InputError("Images and --time validate on a single holdout. Remove folds.")
    if len(sources) > 1:
        _check_apart(data, sources[1], settings)

    infers = settings.split == "auto" and not is_chosen and len(sources) == 1
    entities = infer.entity_columns(data, settings) if infers else []
    dropped = [name for wanted in settings.drop if (name := table.find(wanted))]
    copies = None if settings.split == "random" else find_copies(data, dropped)
    named = _named(data, settings)
    together = named._replace(structure=_with_copies(named.structure, copies))
    candidates = infer.candidates(data, together.structure, entities, settings) if infers else [together]

    # Nothing that we found ourselves may refuse a file, so the last resort has only what the user named.
    chosen = next((each for each in candidates if _can_train(sources, each, settings, seconds)), named)
    rule, places, units = _drawn(sources, chosen, settings, seconds)
    if copies is not None and chosen is not named and chosen.structure.groups is not None:
        rule = rule.replace(copies=len(copies) - int(copies.max()) - 1)
    if infers:
        missed = next((each.time for each in candidates if each.time), None)
        rule = rule.replace(entities=tuple(entities), reason=chosen.reason(entities, missed))
    training = chosen.structure.rows(places[: len(data)] != TEST)
    return rule, Split(used, places, units, training.training_units(places[places != TEST]))


def _named(examples: Examples, settings: Settings) -> Candidate:
    """With the group and the time that the user named."""
    table, answers = examples.raw.table, examples.answers
    group = settings.group and table.column(settings.group, "Choose one with --group.")
    time = settings.time and table.column(settings.time, "Choose one with --time.")
    structure = Structure(
        strata=TARGETS[answers.target.task].strata(answers),
        groups=group_codes(table, group) if group else None,
        times=_all_times(examples, time) if time else None,
        has_classes=answers.values.dtype.kind != "f",
    )
    return Candidate(structure, group, time)


def _with_copies(structure: Structure, copies: np.ndarray | None) -> Structure:
    return structure._replace(groups=merged(structure.groups, copies))


def _can_train(sources: Sequence[Examples], candidate: Candidate, settings: Settings, seconds: float) -> bool:
    """Whether it leaves most rows to learn from, different answers on each side, and test classes that are known."""
    if candidate.structure.groups is None and candidate.structure.times is None:
        return True
    try:
        rule, places, _ = _drawn(sources, candidate, settings, seconds)
    except InputError:
        return False
    answers, places = sources[0].answers.values, places[: len(sources[0])]
    learned = answers[places != TEST] if rule.folds > 1 else answers[places == TRAIN_ONLY]
    validated, tested = answers[places >= 0], answers[places == TEST]
    if len(learned) < 0.2 * len(answers) or min(len(pd.unique(learned)), len(pd.unique(validated))) < 2:
        return False
    return not candidate.structure.has_classes or 2 * pd.Index(tested).isin(learned).sum() >= len(tested)


def _drawn(
    sources: Sequence[Examples], candidate: Candidate, settings: Settings, seconds: float
) -> tuple[SplitRule, np.ndarray, np.ndarray | None]:
    """The rule, each row's place, and the test rows' units."""
    data, structure = sources[0], candidate.structure
    if len(sources) == 1:
        is_test = draw.hold_out(structure, settings.test_fraction)
        training, test = structure.rows(~is_test), structure.rows(is_test)
    else:
        is_test = np.arange(len(data) + len(sources[1])) >= len(data)
        training, test = structure, _named(sources[1], settings).structure

    rows, traits = len(training.strata), TRAITS[data.raw.kind]
    fraction = settings.validation_fraction or min(0.1 if rows >= traits.many else 0.2, _MAX_VALIDATION_ROWS / rows)
    count = _fold_count(data, training, settings, seconds)
    folds = draw.assign_folds(training, count, fraction)
    rule = SplitRule(folds=count, validation_fraction=fraction, group=candidate.group, time=candidate.time)
    if candidate.time and training.times is not None and test.times is not None:
        show = KINDS[time_kind(data.raw.table, candidate.time)].show_exactly
        rule = rule.replace(cuts=(show(training.times[folds == 0].min()), show(test.times.min())))
    places = np.full(len(is_test), TEST, np.int8)
    places[~is_test] = folds
    return rule, places, test.units()


def _fold_count(data: Examples, training: Structure, settings: Settings, seconds: float) -> int:
    if training.times is not None or not TRAITS[data.raw.kind].has_folds:
        return 1
    if settings.folds:
        return settings.folds
    rows = len(training.strata)
    work = rows * (1 + data.raw.table.frame.shape[1] / 50) / max(seconds, 30)
    if work > _MOST_WORK_FOR_FOLDS or settings.is_plain or settings.validation_fraction:
        return 1
    has_time_to_spare = work <= _MOST_WORK_FOR_FOLDS / 10 and not _has_contents(data, settings)
    units = rows if training.groups is None else int(training.groups.max()) + 1
    return min(units, 10 if rows >= 200 and (rows <= 2000 or has_time_to_spare) else 5)


def _has_contents(data: Examples, settings: Settings) -> bool:
    """Text and images are far more work than other columns. More folds also leave text a smaller vocabulary."""
    table = data.raw.table
    names = set(table.frame) - {data.target, *map(table.find, settings.drop)}
    is_found = any(data.survey.kind_of(name) in ("text", "image", "sparse row") for name in names)
    return data.raw.kind != "rows" or bool(settings.text) or is_found


def _all_times(examples: Examples, name: str) -> np.ndarray:
    table, times = examples.raw.table, read_times(examples.survey, name)
    if unusable := np.isnan(times).sum():
        raise InputError(
            f"{table.name}, column {name!r}: {unusable:,} rows hold no date or number "
            f"({some(table.frame[name][np.isnan(times)].unique())}), so --time cannot place them. Fill or remove them."
        )
    return times


def _check_apart(data: Examples, test: Examples, settings: Settings) -> None:
    own, other = _named(data, settings), _named(test, settings)
    if own.group and other.group:
        names = group_names(data.raw.table, own.group).categories
        shared = names.intersection(group_names(test.raw.table, other.group).categories).drop("", errors="ignore")
        if len(shared):
            raise InputError(
                f"The test data shares the groups {some(shared)} with the training data. Keep each in one."
            )
    earlier, later = own.structure.times, other.structure.times
    if earlier is not None and later is not None and later.min() <= earlier.max():
        raise InputError(
            f"With --time {settings.time}, all test data must be later than the training data, and is not."
        )
