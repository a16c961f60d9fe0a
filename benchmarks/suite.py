"""The twelve tables, as the benchmarks split them."""

import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from command import from_file

from automl.data.read.formats.files import read_table


class Table(NamedTuple):
    target: str
    task: str
    train: pd.DataFrame
    test: pd.DataFrame

    def write(self, folder):
        self.train.to_csv(Path(folder, "train.csv"), index=False)
        self.test.to_csv(Path(folder, "test.csv"), index=False)

    def study(self, folder, name, space=None, **options):
        """As `show --json` gives it, with its test error as `error`."""
        self.write(folder)
        options |= {"data": "train.csv", "test_data": "test.csv", "target": self.target, "task": self.task}
        shown = from_file(folder, name, options, space)
        return shown | {"error": shown["test"]["metrics"][shown["metric"]]}

    def run(self, **options):
        """A study that nothing else needs."""
        with tempfile.TemporaryDirectory() as folder:
            return self.study(folder, "table", **options)


def entries(data):
    return tomllib.loads((data / "tables/suite.toml").read_text())


def table(data, name, develop=False):
    """A quarter is the test. To develop, the same split is made again inside the training rows."""
    entry = entries(data)[name]
    rows = read_table(data / "tables" / entry["file"]).frame.drop(columns=entry.get("drop", []))
    rows = rows[rows[entry["target"]].str.strip() != ""]
    for _ in range(1 + develop):
        order = np.random.default_rng(0).permutation(len(rows))
        test, rows = rows.iloc[order[: len(order) // 4]], rows.iloc[order[len(order) // 4 :]]
    return Table(entry["target"], entry["task"], rows, test)


def in_short(shown):
    validation, trials = shown["model"]["validation"][shown["metric"]], shown["trials"]
    return (
        f"{shown['error']:.5g} (validation {validation:.5g}, {shown['seconds']:.0f} s, "
        f"{trials['complete']} complete, {trials['pruned']} pruned, {trials['failed']} failed)"
    )


def typed(frame):
    """Numbers as numbers and the rest as categories, as someone would prepare them for boosted trees."""
    columns = {}
    for index, name in enumerate(frame):
        text = frame[name].str.strip()
        numbers = pd.to_numeric(text, errors="coerce")
        is_numeric = numbers.notna().sum() >= 0.99 * (~text.isin(["", "?", "NA"])).sum()
        columns[f"column_{index}"] = numbers if is_numeric else text.astype("category")
    return pd.DataFrame(columns)
