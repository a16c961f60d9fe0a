"""Seeded simulations of the default split: does the stated interval hold the score on fresh data, and is drift found?

A forest stands in for the search. It learns rows by heart as readily as a network does.
"""

import argparse
import collections
import multiprocessing

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from automl.data.inputs import INPUTS
from automl.data.prepare import prepare
from automl.data.read.raw import read_raw
from automl.data.targets import encode_answers, read_answers
from automl.scoring.evaluation import evaluate
from automl.scoring.scores import score
from automl.spec.settings import Settings

METRICS = {"number": ("rmse", "mae", "r2"), "class": ("log_loss", "accuracy", "roc_auc", "f1")}
FRESH_ROWS = 20_000


def independent(random, rows):
    inputs = random.normal(size=(rows, 4)).round(3)
    signal = inputs[:, 0] + np.sin(2 * inputs[:, 1]) + random.normal(size=rows)
    return pd.DataFrame(inputs).add_prefix("x").assign(y=signal)


def grouped(random, rows):
    """Each customer has two traits that give them away, and an effect that no column explains."""
    owners = np.repeat(np.arange(rows), 1 + random.poisson(7, rows))[:rows]
    traits, effects = random.normal(size=(rows, 2)).round(3)[owners], random.normal(size=rows)[owners]
    frame = independent(random, rows).assign(age=traits[:, 0], income=traits[:, 1], customer_id=owners + 1000)
    return frame.assign(y=frame.y + traits[:, 0] + 1.5 * effects).sample(frac=1, random_state=random)


def copied(random, rows):
    frame = independent(random, rows)
    return frame.iloc[np.repeat(np.arange(rows), random.integers(1, 6, rows))[:rows]].sample(
        frac=1, random_state=random
    )


def idle_id(random, rows):
    return independent(random, rows).assign(customer_id=[f"C{n}" for n in random.permutation(10 * rows)[:rows]])


def dated(random, rows, effect):
    days = random.integers(0, 730, rows)
    frame = independent(random, rows)
    return frame.assign(date=pd.Timestamp("2022-01-01") + pd.to_timedelta(days, "D"), y=frame.y + effect[days])


def idle_date(random, rows):
    return dated(random, rows, np.zeros(730))


def walk(random, rows):
    """A random walk with about the spread of the noise."""
    steps = np.cumsum(random.normal(size=730))
    return dated(random, rows, (steps - steps.mean()) / steps.std())


def trend(random, rows):
    """With the year beside the date, which explains some of it."""
    frame = dated(random, rows, np.linspace(-1.5, 1.5, 730))
    return frame.assign(year=frame.date.dt.year)


def drawn(make, task, random, rows):
    frame = make(random, rows).reset_index(drop=True)
    return frame if task == "number" else frame.assign(y=np.where(frame.y > 0.5, "yes", "no"))


def coverage(make, task, seed):
    random = np.random.default_rng(seed)
    ready = prepare(read_raw(drawn(make, task, random, random.integers(400, 2500))), Settings(target="y"), 60)
    data, test, encoding, target = ready.dataset, ready.test, ready.definition.encoding, ready.definition.target
    forest = (ExtraTreesRegressor if task == "number" else ExtraTreesClassifier)(20, min_samples_leaf=2, random_state=0)
    forest.fit(data.inputs, data.answers)
    predict = forest.predict if task == "number" else lambda inputs: 0.02 + 0.96 * forest.predict_proba(inputs)

    (fresh,), kind = read_raw(drawn(make, task, random, FRESH_ROWS)), INPUTS["rows"]
    later = predict(kind.encode(encoding, kind.read(encoding, fresh), np.arange(FRESH_ROWS)).inputs)
    answers, held = encode_answers(target, read_answers(fresh.table, "y", target)), {}
    for metric in METRICS[task]:
        low, high = evaluate(metric, test.answers, predict(test.inputs), target, None, test.units).interval
        held[metric] = low <= score(metric, answers, later, target) <= high
    return held


def chosen_split(make, task, seed):
    random = np.random.default_rng(seed)
    frame = drawn(make, task, random, random.integers(400, 2500))
    rule = prepare(read_raw(frame), Settings(target="y"), 60).definition.split
    if rule.time:
        return "time"
    return "group" if rule.group or rule.copies else "plain"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.runs)
    with multiprocessing.Pool() as pool:
        for make in (grouped, copied, independent):
            for task, metrics in METRICS.items():
                runs = pool.starmap(coverage, [(make, task, seed) for seed in seeds])
                shares = (f"{metric} {np.mean([run[metric] for run in runs]):.1%}" for metric in metrics)
                print(f"{make.__name__}: the interval holds", ", ".join(shares), flush=True)
        for make in (walk, trend, idle_date, idle_id):
            for task in METRICS:
                splits = collections.Counter(pool.starmap(chosen_split, [(make, task, seed) for seed in seeds]))
                print(f"{make.__name__}, {task}: {dict(splits)}", flush=True)
