"""All rows as training rows, for a winner to be trained again on them."""

from collections.abc import Sequence

import numpy as np

from automl.data.bags.rows import concatenated
from automl.data.dataset import AllRows, Dataset, with_vectors
from automl.data.encoders.contents import joined
from automl.data.examples import Examples, find_examples
from automl.data.inputs import INPUTS
from automl.data.inputs.kind import Values
from automl.data.read.raw import Raw, with_listed_images
from automl.data.split.places import TRAIN_ONLY
from automl.data.targets import TARGETS, encode_answers
from automl.data.targets.answers import Answers
from automl.errors import InputError
from automl.spec.definition import DataDefinition
from automl.spec.settings import Settings


def prepare_newer(given: Sequence[Raw], settings: Settings, stored: DataDefinition) -> AllRows:
    if any(
        (with_listed_images(raw, settings) if stored.has_images else raw).has_images != stored.has_images
        for raw in given
    ):
        raise InputError("The study and this data are not both images or both tables. Check --data.")
    sources = [examples.only(~examples.footers) for examples in find_examples(given, stored.target)]
    read = INPUTS[stored.encoding.kind].read
    return with_vectors(all_rows(sources, [read(stored.encoding, examples.raw) for examples in sources], stored))


def all_rows(sources: Sequence[Examples], values: Sequence[Values], stored: DataDefinition) -> AllRows:
    """The columns and their kinds stay. Scales, categories and classes are learned again."""
    kind = INPUTS[stored.encoding.kind]
    encoding = kind.refit(stored.encoding, values)
    parts = [kind.encode(encoding, own, np.arange(len(each))) for own, each in zip(values, sources, strict=True)]

    inputs = concatenated([part.inputs for part in parts])
    contents = [joined(column) for column in zip(*(part.contents for part in parts), strict=True)]
    each_answers = [each.answers.rows(part.readable) for each, part in zip(sources, parts, strict=True)]
    labels = np.concatenate([each.values for each in each_answers])
    weights = [each.weights for each in each_answers if each.weights is not None]
    answers = Answers(labels, np.ones(len(labels), bool), stored.target, np.concatenate(weights) if weights else None)
    positive = stored.target.positive_label
    if positive is not None and len(set(labels)) != 2:
        positive = None
    target, _ = TARGETS[stored.target.task].fit(answers, positive)
    shape = kind.shape(encoding, inputs, np.full(len(inputs), TRAIN_ONLY), target.outputs, stored.shape.members)
    dataset = Dataset.without_validation(inputs, encode_answers(target, answers), shape, target, answers.weights)
    return AllRows(encoding, dataset, contents)
