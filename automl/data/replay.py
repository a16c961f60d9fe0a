"""A stored study's data: follow its definition and its split, and guess nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from automl.data.dataset import Dataset, Prepared, TestSet
from automl.data.examples import Examples
from automl.data.fingerprint import OtherData, check_same, digest
from automl.data.inputs import INPUTS
from automl.data.inputs.kind import Encoded, Values
from automl.data.split.places import Split
from automl.data.targets import encode_answers
from automl.data.targets.answers import Answers
from automl.spec.definition import DataDefinition, Fingerprint
from automl.spec.encoding import Encoding, Target


class Sides(NamedTuple):
    """The training rows and the test rows, encoded."""

    training: Encoded
    test: Encoded
    answers: Answers
    test_answers: Answers

    def fingerprint(self, encoding: Encoding, target: Target) -> Fingerprint:
        answers = digest(encode_answers(target, self.answers), encode_answers(target, self.test_answers))
        return INPUTS[encoding.kind].fingerprint(self.training, self.test).replace(target=answers)

    def prepared(self, definition: DataDefinition, split: Split) -> Prepared:
        target, inputs, test_inputs = definition.target, self.training.inputs, self.test.inputs
        repeated = INPUTS[definition.encoding.kind].repeated(inputs, test_inputs)
        return Prepared(
            definition,
            Dataset(inputs, encode_answers(target, self.answers), split.folds, definition.shape, target),
            TestSet(test_inputs, encode_answers(target, self.test_answers), split.units, repeated),
            split,
        )


def replay(found: Sequence[Examples], definition: DataDefinition, split: Split) -> Prepared:
    """The arrays that the study was started with. Raises OtherData."""
    encoding, sources = definition.encoding, _used(found, definition, split)
    values = [INPUTS[encoding.kind].read(encoding, examples.raw) for examples in sources]
    sides = encode_sides(encoding, sources, values, split)
    check_same(definition.fingerprint, sides.fingerprint(encoding, definition.target))
    return sides.prepared(definition, split)


def encode_sides(encoding: Encoding, sources: Sequence[Examples], values: Sequence[Values], split: Split) -> Sides:
    """`values` has each source's input as read. The test rows stand in the last one."""
    encode, before_last = INPUTS[encoding.kind].encode, sum(map(len, sources[:-1]))
    training = encode(encoding, values[0], split.training_rows)
    test = encode(encoding, values[-1], split.test_rows - before_last)
    return Sides(
        training,
        test,
        sources[0].answers.rows(training.rows[training.readable]),
        sources[-1].answers.rows(test.rows[test.readable]),
    )


def _used(found: Sequence[Examples], definition: DataDefinition, split: Split) -> list[Examples]:
    """The rows that the study used. A file that was saved again may have gained or lost its row of totals."""
    if sum(map(len, found)) == len(split.used):
        masks = np.split(split.used, [len(found[0])])
    else:
        masks = [~examples.footers for examples in found]
    sources = [examples.only(mask) for examples, mask in zip(found, masks, strict=False)]
    counts = [len(examples) for examples in sources]
    is_apart = len(counts) == 2 and counts[0] == definition.rows and split.test_rows[0] == definition.rows
    if sum(counts) != len(split.places) or not (len(counts) == 1 or is_apart):
        raise other_counts(counts, definition)
    return sources


def other_counts(counts: Sequence[int], definition: DataDefinition) -> OtherData:
    own = f"{counts[0]:,} rows" if len(counts) == 1 else f"{counts[0]:,} training and {counts[1]:,} test rows"
    return OtherData(f"{own} against {definition.rows:,} training and {definition.test_rows:,} test rows")
