"""How a new study takes its images: as pixels, as an encoder's features, or as one column among others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from automl.data.encoders.allowance import Allowance
from automl.data.examples import Examples
from automl.data.inputs import columns, pixels
from automl.data.read import image_files, images
from automl.data.read.raw import Raw
from automl.data.split.entities import is_entity
from automl.data.split.probe import as_numbers
from automl.errors import InputError
from automl.spec.settings import Settings
from automl.spec.space import OF_PIXELS, family


def with_input_chosen(sources: Sequence[Examples], allowance: Allowance) -> list[Examples]:
    data, settings = sources[0], allowance.settings
    if not data.raw.has_images or _asks_for_pixels(settings):
        return list(sources)
    if data.raw.path_column and _has_other_inputs(data, settings):
        return [replace(each, raw=replace(each.raw, taken_as="rows")) for each in sources]
    is_asked_for = settings.model == "pretrained" or settings.image_encoder not in (None, "none")
    if not is_asked_for and (settings.image_size or _usual_side(data.raw)) <= images.DEFAULT_SIDE:
        return list(sources)
    if settings.model == "pretrained" and settings.image_encoder == "none":
        raise InputError("--model pretrained needs an encoder, and --image-encoder is none. Leave one of them out.")

    encoding = pixels.encoding_of(data.raw, 1)
    if encoding.white is None or encoding.channels not in (1, 3):
        if is_asked_for:
            raise InputError("An encoder takes grey or colour pixels from 0 up, and these are not. Use --model conv.")
        return list(sources)
    raw = data.raw
    sample = images.readable_sample(raw.files or []) if raw.pixels is None else list(raw.pixels[:: 1 + len(data) // 50])
    embedding = allowance.for_images("the images", sample, len(data), encoding.deep_range) if sample else None
    if embedding is None:
        return list(sources)
    return [replace(each, raw=replace(each.raw, taken_as="features", embedding=embedding)) for each in sources]


def _asks_for_pixels(settings: Settings) -> bool:
    if settings.model:
        return settings.model != "pretrained"
    names = [*settings.space, *settings.tie, *(name for entry in settings.queue for name in entry)]
    return settings.is_plain or any(family(name) in OF_PIXELS for name in names)


def _usual_side(raw: Raw) -> float:
    return images.usual_side(raw.files or []) if raw.pixels is None else max(raw.pixels.shape[1:3])


def _has_other_inputs(data: Examples, settings: Settings) -> bool:
    table = data.raw.table
    if any(table.find(name) for _, names in settings.forced_kinds.values() for name in names):
        return True
    unused = {table.find(name) for name in (*settings.drop, settings.group, settings.time) if name}
    unused.update([data.target, data.raw.path_column, *columns.labels_again(data, np.arange(len(data)), settings)])
    answers, listing = as_numbers(data.answers.values)[:, 0].astype(float), list(image_files.path_columns(table))

    def is_input(name: str) -> bool:
        if name in listing:
            return image_files.lists_files(table, name)
        read = data.survey.as_found(name)
        return read is not None and len(pd.unique(read.values)) > 1 and not is_entity(table.frame[name], answers)

    return any(is_input(name) for name in table.frame if name not in unused)
