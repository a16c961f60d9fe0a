"""Prepare newer data for a winner to be trained again on all of it."""

from collections.abc import Sequence

import numpy as np

from automl.data.dataset import Dataset
from automl.data.examples import find_examples
from automl.data.inputs import INPUTS
from automl.data.read.raw import Raw, with_listed_images
from automl.data.split.places import TRAIN_ONLY
from automl.data.targets import TARGETS, encode_answers
from automl.data.targets.answers import Answers
from automl.errors import InputError
from automl.spec.definition import DataDefinition
from automl.spec.encoding import Encoding
from automl.spec.settings import Settings


def prepare_newer(given: Sequence[Raw], settings: Settings, stored: DataDefinition) -> tuple[Encoding, Dataset]:
    """The columns and their kinds stay. Scales, categories and classes are learned again."""
    if any(with_listed_images(raw, settings).kind != stored.encoding.kind for raw in given):
        raise InputError("The study and this data are not both images or both tables. Check --data.")
    kind = INPUTS[stored.encoding.kind]
    sources = [examples.only(~examples.footers) for examples in find_examples(given, stored.target)]
    values = [kind.read(stored.encoding, examples.raw) for examples in sources]
    encoding = kind.refit(stored.encoding, values, settings)
    parts = [kind.encode(encoding, own, np.arange(len(each))) for own, each in zip(values, sources, strict=True)]

    inputs = np.concatenate([part.inputs for part in parts])
    labels = np.concatenate([each.answers.values[part.readable] for each, part in zip(sources, parts, strict=True)])
    answers = Answers(labels, np.ones(len(labels), bool), stored.target)
    target, _ = TARGETS[stored.target.task].fit(answers, stored.target.positive_label)
    shape = kind.shape(encoding, inputs, np.full(len(inputs), TRAIN_ONLY), target.outputs, stored.shape.members)
    return encoding, Dataset.without_validation(inputs, encode_answers(target, answers), shape, target)
