"""The split of version 1, frozen. Its studies kept only a hash of theirs, so it is drawn again when they resume.

Nothing here may follow a change in `data.split`. NumPy keeps the stream of `RandomState` fixed.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from automl.data.columns import KINDS
from automl.data.examples import Examples
from automl.data.fingerprint import OtherData, digest
from automl.data.inputs import INPUTS
from automl.data.read.cells import categories
from automl.data.replay import only, other_counts
from automl.data.split.places import TEST, TRAIN_ONLY, Split
from automl.data.split.structure import Structure
from automl.spec.definition import DataDefinition, Definition
from automl.spec.encoding import Column

_ANOTHER_SPLIT = "other rows, or other values in the target, the group or the time, which give another split"


def recover_split(found: Sequence[Examples], definition: Definition) -> Split:
    """Raises OtherData."""
    data, used = definition.data, np.concatenate([~examples.footers for examples in found])
    if len(used) == data.rows + data.test_rows:  # whatever looks like a footer today
        used[:] = True
    sources = only(found, used)
    if used.sum() < data.rows + data.test_rows:
        raise other_counts([len(examples) for examples in sources], data)

    rows = pd.concat([_structure(examples, data) for examples in sources], ignore_index=True)
    is_test = rows.index >= len(sources[0])
    if len(sources) == 1:
        is_test = _hold_out(rows, definition.settings.test_fraction)
    readable = _readable(sources, is_test, data)
    training, test = rows[readable & ~is_test], rows[readable & is_test]
    if (len(training), len(test)) != (data.rows, data.test_rows):
        raise OtherData(_ANOTHER_SPLIT)

    places = np.full(len(rows), TEST, np.int8)
    places[training.index] = _folds(training, data.split.folds, data.split.validation_fraction)
    if digest(is_test[: len(sources[0])], places[training.index]) != data.fingerprint.split:
        raise OtherData(_ANOTHER_SPLIT)
    structure = Structure(
        training["stratum"].to_numpy(),
        pd.factorize(training["group"])[0] if data.split.group else None,
        training["time"].to_numpy() if data.split.time else None,
    )
    split = Split(used, places).without(np.flatnonzero(~readable))
    return dataclasses.replace(split, units=_units(test), training_units=structure.training_units(split.folds))


def _structure(examples: Examples, data: DataDefinition) -> pd.DataFrame:
    answers, table = examples.answers.values, examples.raw.table
    if data.target.classes:
        rows = pd.DataFrame({"stratum": pd.factorize(answers)[0]})
    else:
        rows = pd.DataFrame({"stratum": np.searchsorted(np.quantile(answers, np.linspace(0, 1, 11)[1:-1]), answers)})
    if data.split.group:
        names = categories(table.frame[table.column(data.split.group, "It is the study's group.")])
        rows["group"] = np.array([name.casefold() or row for row, name in enumerate(names)], object)
    if data.split.time:
        name = table.column(data.split.time, "It is the study's time.")
        rows["time"] = KINDS["number"].read(table, name, Column(name=name, kind="number")).values
        if rows["time"].isna().any():
            rows["time"] = KINDS["date"].read(table, name, Column(name=name, kind="date")).values
    return rows


def _readable(sources: Sequence[Examples], is_test: np.ndarray, data: DataDefinition) -> np.ndarray:
    """Broken images were left out after the test rows were drawn, and before the folds were."""
    readable, kind = np.ones(len(is_test), bool), INPUTS[data.encoding.kind]
    if len(is_test) > data.rows + data.test_rows:
        before_last = sum(map(len, sources[:-1]))
        for examples, side, start in ((sources[0], ~is_test, 0), (sources[-1], is_test, before_last)):
            values = kind.read(data.encoding, examples.raw)
            readable[side] = kind.encode(data.encoding, values, np.flatnonzero(side) - start).readable
    return readable


def _hold_out(rows: pd.DataFrame, fraction: float) -> np.ndarray:
    held = np.zeros(len(rows), bool)
    if "time" in rows:
        order = np.argsort(rows["time"].to_numpy(), kind="stable")
        possible = np.diff(rows["time"].to_numpy()[order]) > 0
        if "group" in rows:
            positions = pd.Series(np.arange(len(order)))
            ends = positions.groupby(pd.factorize(rows["group"].to_numpy()[order])[0]).transform("max").cummax()
            possible &= (ends == positions).to_numpy()[:-1]
        if len(cuts := np.flatnonzero(possible) + 1):
            held[order[cuts[np.abs(cuts - (1 - fraction) * len(order)).argmin()] :]] = True
        return held
    if "group" in rows:
        codes, sizes, order = _shuffled_groups(rows)
        middles = np.empty(len(sizes))
        middles[order] = (np.cumsum(sizes[order]) - sizes[order] / 2) / len(codes)
        middles[order[0]], middles[order[-1]] = 0, 1
        return middles[codes] > 1 - fraction
    held[_stratified_order(rows)] = np.diff(np.floor(np.arange(len(rows) + 1) * fraction + 1e-9)) > 0
    return held & ~_is_alone(rows)


def _folds(rows: pd.DataFrame, folds: int, fraction: float) -> np.ndarray:
    if folds == 1:
        return np.where(_hold_out(rows, fraction), 0, TRAIN_ONLY)
    if "group" in rows:
        codes, sizes, order = _shuffled_groups(rows)
        fold_of, filled = np.empty(len(sizes), int), np.zeros(folds)
        for group in order[np.argsort(-sizes[order], kind="stable")]:
            fold_of[group] = filled.argmin()
            filled[fold_of[group]] += sizes[group]
        return fold_of[codes]
    assigned = np.empty(len(rows), int)
    assigned[_stratified_order(rows)] = np.arange(len(rows)) % folds
    return np.where(_is_alone(rows), TRAIN_ONLY, assigned)


def _units(rows: pd.DataFrame) -> np.ndarray | None:
    if "group" in rows:
        return pd.factorize(rows["group"])[0]
    if "time" in rows:
        return pd.factorize(np.searchsorted(np.quantile(rows["time"], np.linspace(0, 1, 21)[1:-1]), rows["time"]))[0]
    return None


def _shuffled_groups(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    codes = pd.factorize(rows["group"])[0]
    return codes, np.bincount(codes), np.random.RandomState(0).permutation(codes.max() + 1)


def _stratified_order(rows: pd.DataFrame) -> np.ndarray:
    shuffled = np.random.RandomState(0).permutation(len(rows))
    return shuffled[np.argsort(rows["stratum"].to_numpy()[shuffled], kind="stable")]


def _is_alone(rows: pd.DataFrame) -> np.ndarray:
    return np.bincount(rows["stratum"])[rows["stratum"]] == 1
