"""Intervals beside MAPIE's, reasons beside exact Shapley values, and how often compare and drift raise an alarm."""

import dataclasses
import itertools
import math
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import catboost
import numpy as np
import pandas as pd
import suite
from command import automl, run_cases
from mapie.regression import CrossConformalRegressor, SplitConformalRegressor

from automl import compare, load, optimize

SAMPLES = 200


def exported(data, folder, name, develop=False):
    """The table, and its 60 s model."""
    table, own = suite.table(data, name, develop), Path(folder, name)
    if not own.exists():
        own.mkdir()
        print(f"{name}: {suite.in_short(table.study(own, name, timeout=60))}")
        automl(own, "export", "--study", name, "--output", "model")
    return table, load(own / "model")


def mapie_intervals(table):
    """Both of its usual ways. Categories are codes, since it takes only numbers."""
    inputs = suite.typed(pd.concat([table.train, table.test]).drop(columns=table.target))
    inputs = inputs.apply(lambda column: column.cat.codes if column.dtype == "category" else column).fillna(-1)
    known, new, answers = (
        inputs[: len(table.train)],
        inputs[len(table.train) :],
        table.train[table.target].astype(float),
    )
    trees, cut = catboost.CatBoostRegressor(verbose=0, allow_writing_files=False), int(0.8 * len(known))
    split = SplitConformalRegressor(trees, 0.9, prefit=False).fit(known[:cut], answers[:cut])
    split.conformalize(known[cut:], answers[cut:])
    folds = CrossConformalRegressor(trees, 0.9, cv=5, random_state=0).fit_conformalize(known, answers)
    return {name: each.predict_interval(new)[1][:, :, 0].T for name, each in (("split", split), ("CV+", folds))}


def intervals(data, folder, develop=False):
    pooled = []
    for name in [name for name, entry in suite.entries(data).items() if entry["task"] == "regression"]:
        table, model = exported(data, folder, name, develop)
        found, answers = model.predict_frame(table.test, interval=0.9), table.test[table.target].to_numpy(float)
        is_covered, widths = (found.lower <= answers) & (answers <= found.upper), found.upper - found.lower
        thirds = is_covered.groupby(pd.qcut(found.prediction.rank(method="first"), 3)).mean()
        pooled += is_covered.tolist()
        print(
            f"{name}: covers {is_covered.mean():.1%} of {len(answers):,}, by thirds {thirds.round(3).tolist()}; "
            f"width {widths.mean():.5g}, tenths {widths.quantile(0.1):.4g} to {widths.quantile(0.9):.4g}"
        )
        for way, (lower, upper) in mapie_intervals(table).items():
            covered = np.mean((lower <= answers) & (answers <= upper))
            print(f"  MAPIE {way}: covers {covered:.1%}, width {np.mean(upper - lower):.5g}")
    print(f"pooled: {np.mean(pooled):.1%}")


def intervals_to_develop(data, folder):
    intervals(data, folder, develop=True)


def generated(rows, seed):
    random = np.random.default_rng(seed)
    found = pd.DataFrame(random.normal(size=(rows, 5)), columns=list("abcde"))
    found["plan"] = random.choice(["basic", "pro", "team"], rows, p=[0.6, 0.3, 0.1])
    signal = 2 * found.a + found.a * found.b + np.sin(2 * found.c) + (found.plan == "pro") * (1 + found.d)
    return found.assign(y=signal + random.normal(0, 0.5, rows))


def trained(folder, seed=0):
    own = Path(folder, f"generated-{seed}")
    if not own.exists():
        options = {"target": "y", "timeout": 30, "seed": seed, "storage": f"sqlite:///{folder}/generated.db"}
        optimize(own.name, generated(4000, 0), **options).export(own)
    return load(own)


def exact_effects(model, row, population):
    """Over every set of columns, and the whole population."""
    names = list(population.columns)
    sets = [frozenset(own) for size in range(len(names) + 1) for own in itertools.combinations(names, size)]
    value = {own: model.predict(population.assign(**{name: row[name] for name in own})).mean() for own in sets}
    return [
        sum((value[own | {name}] - value[own]) / math.comb(len(names) - 1, len(own)) for own in sets if name not in own)
        / len(names)
        for name in names
    ]


def reasons(data, folder):
    model, population, rows = trained(folder), generated(2000, 1).drop(columns="y"), generated(20, 2).to_dict("records")
    exact, found = np.array([exact_effects(model, row, population) for row in rows]), []
    for answer in model.answer(rows, explain=6).predictions:
        effects = {answer[f"reason_{place}"].split(" = ")[0]: answer[f"effect_{place}"] for place in range(1, 7)}
        found.append([effects[name] for name in population])
    same_first = np.mean(np.abs(found).argmax(axis=1) == np.abs(exact).argmax(axis=1))
    print(
        f"against exact values: correlation {np.corrcoef(np.ravel(found), exact.ravel())[0, 1]:.4f}, error "
        f"{np.abs(found - exact).mean() / np.abs(exact).mean():.1%} of the mean effect, "
        f"same first reason {same_first:.0%}"
    )
    table, model = exported(data, folder, "telco")
    rows, frame, times = table.test.to_dict("records"), table.test[:500], []
    ways = {
        "explaining a row": lambda row: model.answer(row, explain=3),
        "predicting 500 dicts": lambda row: model.predict(rows[:500]),
        "predicting a DataFrame of 500": lambda row: model.predict(frame),
    }
    for row, (name, way) in itertools.product(rows[:100], ways.items()):
        began = time.perf_counter()
        way(row)
        times.append((name, 1000 * (time.perf_counter() - began)))
    print(pd.DataFrame(times, columns=["ms", "median"]).groupby("ms").median().round(2))


class Alternating(NamedTuple):
    """One of two networks for each row, by a far digit of a column. It is exactly as good as its opposite."""

    even: object
    odd: object

    def outputs(self, encoded):
        is_odd = (np.floor(encoded[:, :1] * np.float64(1e5)) % 2).astype(bool)
        return np.where(is_odd, self.odd.outputs(encoded), self.even.outputs(encoded))


def alarms(data, folder):
    first, second = trained(folder, 0), trained(folder, 1)
    samples = [generated(1000, seed) for seed in range(10, 10 + SAMPLES)]
    pairs = itertools.permutations([first.network, second.network])
    equals = [dataclasses.replace(first, network=Alternating(*pair)) for pair in pairs]
    print(
        f"of two equal models, one is called better in {sum(bool(compare(*equals, rows).better) for rows in samples)}"
    )
    truth = compare(first, second, generated(10**6, 3)).difference
    held = sum(low < truth < high for low, high in (compare(first, second, rows).interval for rows in samples))
    print(f"two seeds differ by {truth:+.4f} in RMSE on a million rows, which {held} of {SAMPLES} intervals hold")
    storage = f"sqlite:///{folder}/generated.db"
    worse = optimize("worse", generated(4000, 0), target="y", drop="d", timeout=30, storage=storage).export(
        f"{folder}/worse"
    )
    verdicts = [compare(first, worse, rows).better for rows in samples[:20]]
    print(f"it beats one that lacks a column in {verdicts.count('first')} of 20")
    print(f"drift on fresh samples: {sum(first.drift(rows).has_moved for rows in samples)} of {SAMPLES}")
    for name in "ae":
        leaders = [first.drift(rows.assign(**{name: rows[name] + 0.3})).columns[0] for rows in samples]
        found = sum(shift.has_moved and shift.column == name for shift in leaders)
        print(f"{name} moved by 0.3 standard deviations is found, and first: {found} of {SAMPLES}")
    for name in ("telco", "housing", "bike"):
        table, model = exported(data, folder, name)
        moved = sum(model.drift(table.test.sample(500, random_state=seed)).has_moved for seed in range(SAMPLES))
        print(
            f"{name}: drift on all test rows {model.drift(table.test).has_moved}, on 500 of them {moved} of {SAMPLES}"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_cases(__doc__, intervals, intervals_to_develop, reasons, alarms)
