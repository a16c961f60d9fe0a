"""A table's input columns: read them, learn their encoding from the training rows, and encode all rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from automl.data import columns, encoding
from automl.data.columns import Typed
from automl.data.table import Table
from automl.errors import InputError, some
from automl.spec.encoding import Column, Kind, TableEncoding
from automl.spec.options import Settings


class Features(NamedTuple):
    encoding: TableEncoding
    typed: list[Typed]  # of all the table's rows, in the encoding's order
    dropped: dict[str, str]
    notes: list[str]


def fit_features(table: Table, target: str, training: np.ndarray, settings: Settings) -> Features:
    """Only the rows `training` decide a column's kind and encoding."""

    def named(flag: str, wanted: tuple[str, ...]) -> list[str]:
        names = [table.column(name, f"Check --{flag}.") for name in wanted]
        if target in names:
            raise InputError(f"--{flag} names the target {target!r}. Remove it; --task sets the target's kind.")
        return names

    dropped = dict.fromkeys(named("drop", settings.drop), "named by --drop")
    dropped |= dict.fromkeys(named("group", (settings.group,) if settings.group else ()), "the group")
    categorical, numeric = named("categorical", settings.categorical), named("numeric", settings.numeric)
    named("allow", settings.allow)
    if both := set(categorical) & set(numeric):
        raise InputError(f"{some(both)} cannot be both --categorical and --numeric. Choose one.")
    forced: dict[str, Kind] = {name: "number" if name in numeric else "category" for name in (*categorical, *numeric)}

    plain, fitted, typed, notes = settings.training == "plain", [], [], []
    for name in table.frame.columns.drop([target, *dropped]):
        kind = forced.get(name) or columns.infer_kind(table.frame[name], training)
        read = None if kind == "id" else columns.read_column(table, name, Column(name=name, kind=kind))
        if read is None or (
            kind == "number" and name not in forced and columns.is_row_number(name, read.values[training])
        ):
            dropped[name] = "an id: different in every row"
        elif column := encoding.fit_column(read, training, plain):
            fitted.append(column)
            typed.append(read)
            if kind == "category" and (slips := encoding.respelled(column, read.values[training])):
                notes.append(f"{table.name}, column {name!r}: read {some(slips)} as the usual spelling.")
        else:
            dropped[name] = (
                "no value repeats enough" if kind == "category" and len(read.values.categories) > 2 else "constant"
            )
        if read is not None and (name not in dropped or name in forced):
            notes += columns.check_readable(table.name, read)
    if not fitted:
        raise InputError(
            f"{table.name} has no column to learn from besides the target. If its columns run together, "
            "separate them with commas, semicolons or tabs."
        )
    if not settings.time:
        notes += _date_order(typed, training)
    learned = TableEncoding(columns=tuple(fitted), smooth_clip=not plain, width=table.frame.shape[1] - 1)
    return Features(learned, typed, dropped, notes)


def repeated_rows(training: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Which encoded test rows equal a training row."""

    def hashes(matrix: np.ndarray) -> pd.Series:
        return pd.util.hash_pandas_object(pd.DataFrame(matrix, copy=False), index=False)

    return hashes(test).isin(hashes(training)).to_numpy()


def _date_order(typed: list[Typed], rows: np.ndarray) -> list[str]:
    for read in typed:
        if read.column.kind == "date":
            steps = np.sign(np.diff(read.values[rows]))
            steps = steps[np.abs(steps) == 1]
            if len(steps) >= 10 and abs(steps.mean()) > 0.95:
                name = read.column.name
                return [
                    f"The rows are in the order of {name!r}. If the model is to predict later rows, a random split "
                    f"flatters it: pass --time {name!r}."
                ]
    return []
