"""A stored study's data: follow its definition and its split, and guess nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from automl.data.copies import copy_codes, joined, key_of
from automl.data.dataset import Dataset, Originals, Prepared, TestSet
from automl.data.examples import Examples
from automl.data.fingerprint import OtherData, check_same, digest
from automl.data.inputs import INPUTS
from automl.data.inputs.kind import Encoded, Values
from automl.data.read.numbers import file_decimal
from automl.data.refit import all_rows
from automl.data.seen import Seen
from automl.data.split.places import Split
from automl.data.targets import encode_answers
from automl.data.targets.answers import Answers
from automl.spec.definition import DataDefinition, FileForm, Fingerprint
from automl.spec.encoding import Encoding, Target


class Sides(NamedTuple):
    """The training rows and the test rows, encoded."""

    data: Examples
    training: Encoded
    test: Encoded
    answers: Answers
    test_answers: Answers
    test_places: np.ndarray  # in their file

    def fingerprint(self, encoding: Encoding, target: Target) -> Fingerprint:
        answers = digest(encode_answers(target, self.answers), encode_answers(target, self.test_answers))
        weights = [each.weights for each in (self.answers, self.test_answers) if each.weights is not None]
        inputs = INPUTS[encoding.kind].fingerprint(self.training, self.test)
        return inputs.replace(target=answers, weights=digest(*weights) if weights else None)

    def prepared(self, definition: DataDefinition, split: Split) -> Prepared:
        target, kind = definition.target, INPUTS[definition.encoding.kind]
        answers, test_answers = encode_answers(target, self.answers), encode_answers(target, self.test_answers)
        copies = copy_codes(
            joined(kind.keys(self.training), kind.keys(self.test)), np.concatenate([answers, test_answers])
        )
        repeated = None if copies is None else np.isin(copies[len(answers) :], copies[: len(answers)])
        dataset = Dataset(
            self.training.inputs,
            answers,
            split.folds,
            definition.shape,
            target,
            self.answers.weights,
            split.training_units,
        )
        test = TestSet(self.test.inputs, test_answers, split.units, repeated, self.test_answers.weights)
        whole = all_rows([self.data], [self.training.values], definition) if definition.split.time else None

        def seen() -> Seen:
            keys = [*kind.keys(self.training), key_of(self.answers.values)]
            if whole and len(self.data) > len(self.training.rows):  # it learns from the test rows too
                return Seen.of(joined(keys, [*kind.keys(self.test), key_of(self.test_answers.values)]))
            return Seen.of(keys)

        def originals() -> Originals:
            places = self.data.places[self.training.rows[self.training.readable]]
            return Originals(self.test_places + 1, list(self.test.images), kind.texts(self.training), places)

        return Prepared(
            definition,
            dataset,
            test,
            whole,
            split,
            seen,
            originals,
            contents=self.training.contents,
            test_contents=self.test.contents,
        )


def replay(found: Sequence[Examples], definition: DataDefinition, split: Split) -> Prepared:
    """The arrays that the study was started with. Raises OtherData."""
    encoding, sources = definition.encoding, _used(found, definition, split)
    values = [INPUTS[encoding.kind].read(encoding, examples.raw) for examples in sources]
    sides = encode_sides(encoding, sources, values, split)
    check_same(definition.fingerprint, sides.fingerprint(encoding, definition.target))
    if not definition.reading.forms:
        definition = definition.replace(reading=definition.reading.replace(forms=forms_of(sources)))
    return sides.prepared(definition, split)


def encode_sides(encoding: Encoding, sources: Sequence[Examples], values: Sequence[Values], split: Split) -> Sides:
    """`values` has each source's input as read. The test rows stand in the last one."""
    encode, before_last = INPUTS[encoding.kind].encode, sum(map(len, sources[:-1]))
    training = encode(encoding, values[0], split.training_rows)
    test = encode(encoding, values[-1], split.test_rows - before_last)
    return Sides(
        sources[0],
        training,
        test,
        sources[0].answers.rows(training.rows[training.readable]),
        sources[-1].answers.rows(test.rows[test.readable]),
        sources[-1].places[test.rows[test.readable]],
    )


def forms_of(sources: Sequence[Examples]) -> tuple[FileForm, ...]:
    tables = [examples.raw.table for examples in sources]
    return tuple(table.form.replace(decimal=file_decimal(table)) for table in tables if table.form)


def _used(found: Sequence[Examples], definition: DataDefinition, split: Split) -> list[Examples]:
    """The rows that the study used. A file that was saved again may have gained or lost its row of totals."""
    has_same_rows = sum(map(len, found)) == len(split.used)
    sources = only(found, split.used) if has_same_rows else [examples.only(~examples.footers) for examples in found]
    counts = [len(examples) for examples in sources]
    possible = [[len(split.places)]]
    if split.test_rows[0] == definition.rows:  # the test rows come last, so they can have a file of their own
        possible.append([definition.rows, definition.test_rows])
    if counts not in possible:
        raise other_counts(counts, definition)
    return sources


def only(found: Sequence[Examples], keep: np.ndarray) -> list[Examples]:
    """`keep` runs over all their rows."""
    ends = np.cumsum([len(examples) for examples in found])
    return [examples.only(keep[end - len(examples) : end]) for examples, end in zip(found, ends, strict=True)]


def other_counts(counts: Sequence[int], definition: DataDefinition) -> OtherData:
    own = f"{counts[0]:,} rows" if len(counts) == 1 else f"{counts[0]:,} training and {counts[1]:,} test rows"
    return OtherData(f"{own} against {definition.rows:,} training and {definition.test_rows:,} test rows")
