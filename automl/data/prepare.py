"""A new study's data: make every guess once, and write it down in a definition that `replay` can follow."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from automl.data.dataset import Prepared
from automl.data.encoders.allowance import Allowance
from automl.data.examples import find_examples, guess_target
from automl.data.inputs import INPUTS
from automl.data.inputs.choose import with_input_chosen
from automl.data.read.raw import Raw, with_listed_images
from automl.data.read.table import folded
from automl.data.replay import Sides, encode_sides, forms_of
from automl.data.split.choose import choose_split
from automl.data.split.places import Split
from automl.data.targets import TARGETS, encode_answers
from automl.errors import InputError, some
from automl.spec.definition import DataDefinition, Reading
from automl.spec.encoding import Target
from automl.spec.notes import in_full
from automl.spec.settings import Settings


def prepare(given: Sequence[Raw], settings: Settings, seconds: float, has_timeout: bool = True) -> Prepared:
    """`given` is the data, then any separate test data. `seconds` is the time that the search will have."""
    given = [with_listed_images(raw, settings) for raw in given]
    if given[0].kind != given[-1].kind:
        raise InputError("One of the data and the test data is images, and the other a table. Give the same kind.")
    found = find_examples(given, guess_target(given[0], settings))
    settings = _without_weight(settings)
    allowance = Allowance(settings, seconds, has_timeout, growth=sum(map(len, found)) / len(found[0]))
    sources = with_input_chosen([examples.only(~examples.footers) for examples in found], allowance)
    kind = INPUTS[sources[0].raw.kind]
    used = ~np.concatenate([examples.footers for examples in found])
    rule, split = choose_split(sources, used, kind.copies, settings, seconds)

    fitted = kind.fit(sources[0], rule, split, allowance)
    values, differences = [fitted.values], []
    for test in sources[1:]:
        values.append(kind.read(fitted.encoding, test.raw))
        differences = kind.compare(fitted.encoding, test.raw, values[-1])
    sides = encode_sides(fitted.encoding, sources, values, split)
    split = _without_unreadable(split, sides)
    target, remarks = TARGETS[sides.answers.target.task].fit(sides.answers, settings.positive)

    notes = [*given[0].table.notes, *(note for examples in sources for note in examples.notes), *fitted.notes]
    notes += [*differences, *sides.training.notes, *sides.test.notes, *remarks, *_unseen_classes(target, sides)]
    notes += allowance.notes
    definition = DataDefinition(
        reading=Reading(forms=forms_of(sources)),
        encoding=fitted.encoding,
        target=target,
        split=rule,
        shape=kind.shape(fitted.encoding, sides.training.inputs, split.folds, target.outputs, rule.folds),
        rows=len(split.training_rows),
        test_rows=len(split.test_rows),
        fingerprint=sides.fingerprint(fitted.encoding, target),
        dropped=fitted.dropped | ({target.weight: "the weight"} if target.weight else {}),
        notes=tuple(dict.fromkeys(map(str, notes))),
    )
    in_terminal = tuple(dict.fromkeys(map(in_full, notes)))
    return replace(sides.prepared(definition, split), notes=in_terminal, remedy=allowance.remedy)


def _without_weight(settings: Settings) -> Settings:
    """That column is no input, so there is nothing to drop or allow, and nothing else that it can be."""

    def others(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in names if folded(name) != folded(settings.weight or ""))

    named = [
        name
        for name in (*settings.categorical, *settings.numeric, *settings.text, settings.group, settings.time)
        if name
    ]
    if len(others(named)) < len(named):
        raise InputError(f"The weight {settings.weight!r} can have no other part. Copy the column under another name.")
    return settings.replace(drop=others(settings.drop), allow=others(settings.allow))


def _without_unreadable(split: Split, sides: Sides) -> Split:
    unreadable = [split.training_rows[~sides.training.readable], split.test_rows[~sides.test.readable]]
    split = split.without(np.concatenate(unreadable))
    if split.places.max() < 0:
        raise InputError("None of the validation images can be read. Repair or remove the broken files.")
    return split


def _unseen_classes(target: Target, sides: Sides) -> list[str]:
    unseen = ~target.knows(encode_answers(target, sides.test_answers))
    if unseen.mean() > 0.5:
        labels = some(set(sides.test_answers.values[unseen]))
        raise InputError(f"Most test rows have classes that no training row has: {labels}.")
    if unseen.any():
        return [f"{unseen.sum():,} test rows have a class that no training row has, and count as errors."]
    return []
