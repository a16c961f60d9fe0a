"""Prepare newer data for a winner to be trained again on all of it."""

import numpy as np
import pandas as pd

from automl.data import encoding, images
from automl.data.columns import check_readable
from automl.data.new_rows import read_new_rows
from automl.data.raw import Raw
from automl.data.rows import answered_rows
from automl.data.target import Answers, encode_answers, fit_target
from automl.errors import InputError
from automl.spec.definition import DataDefinition
from automl.spec.encoding import ImageEncoding
from automl.spec.options import Settings


def prepare_all_rows(
    parts: tuple[Raw, Raw | None], settings: Settings, stored: DataDefinition
) -> tuple[DataDefinition, np.ndarray, np.ndarray]:
    """The columns and their kinds stay. Scales, categories and classes are learned again."""
    rows = [answered_rows(raw, settings, stored.target.task, []) for raw in parts if raw]
    if any(each.raw.is_image != stored.shape.is_image for each in rows):
        raise InputError("The study and this data are not both images or both tables. Check --data.")
    fitted, shape = stored.encoding, stored.shape
    values = np.concatenate([each.answers.values for each in rows])
    if isinstance(fitted, ImageEncoding):
        decoded = [_pixels(each.raw, fitted) for each in rows]
        inputs, values = (
            np.concatenate([d.pixels for d in decoded]),
            values[np.concatenate([d.readable for d in decoded])],
        )
    else:
        read = [read_new_rows(fitted, each.raw.table, compare=False)[0] for each in rows]
        typed = [
            column[0]._replace(values=_joined([each.values for each in column])) for column in zip(*read, strict=True)
        ]
        for column in typed:
            check_readable(rows[0].raw.table.name, column)
        columns = [encoding.fit_column(each, np.arange(len(values)), settings.training == "plain") for each in typed]
        fitted = fitted.model_copy(update={"columns": tuple(filter(None, columns))})
        inputs = encoding.encode(
            fitted, (t.values for t, kept in zip(typed, columns, strict=True) if kept), len(values)
        )
        shape = encoding.table_shape(fitted, shape.outputs, shape.members)

    old, answers = stored.target, Answers(stored.target.task, values, stored.target.label_type)
    target = fit_target(old.name, answers, None if old.positive is None else old.classes[old.positive], old.cut)[0]
    changes = {"encoding": fitted, "target": target, "shape": shape.model_copy(update={"outputs": target.outputs})}
    return stored.model_copy(update=changes), inputs, encode_answers(target, answers)


def _pixels(raw: Raw, fitted: ImageEncoding) -> images.Decoded:
    if raw.pixels is None:
        return images.decode_once(raw.files or [], fitted)
    return images.Decoded(images.resized(raw.pixels, fitted), np.ones(len(raw.pixels), bool), [])


def _joined(parts: list[np.ndarray | pd.Categorical]) -> np.ndarray | pd.Categorical:
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pd.api.types.union_categoricals(parts)
