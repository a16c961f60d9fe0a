"""The table suite: our test error at 60 s, relative to AutoGluon at 60 s, default CatBoost and LightGBM."""

import math
import statistics
import subprocess
import tempfile
import tomllib
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
from command import arguments, optimize
from sklearn.metrics import log_loss, root_mean_squared_error

from automl.data.read.formats.files import read_table


def split(frame, target, develop):
    """The suite's split. To develop, the same split is made again inside its training rows."""
    frame = frame[frame[target].str.strip() != ""]
    for _ in range(1 + develop):
        order = np.random.default_rng(0).permutation(len(frame))
        test, frame = frame.iloc[order[: len(order) // 4]], frame.iloc[order[len(order) // 4 :]]
    return frame, test


def typed(frame):
    """Numbers as numbers and the rest as categories, as someone would prepare them for boosted trees."""
    columns = {}
    for index, name in enumerate(frame):
        text = frame[name].str.strip()
        numbers = pd.to_numeric(text, errors="coerce")
        is_numeric = numbers.notna().sum() >= 0.99 * (~text.isin(["", "?", "NA"])).sum()
        columns[f"column_{index}"] = numbers if is_numeric else text.astype("category")
    return pd.DataFrame(columns)


def tree_errors(train, test, entry):
    both, regression = pd.concat([train, test]), entry["task"] == "regression"
    inputs, answers = typed(both.drop(columns=entry["target"])), both[entry["target"]].str.strip()
    answers = answers.astype(float).to_numpy() if regression else pd.factorize(answers, sort=True)[0]
    options = {"verbose": 0, "allow_writing_files": False, "cat_features": list(inputs.select_dtypes("category"))}
    models = {
        "catboost": (catboost.CatBoostRegressor if regression else catboost.CatBoostClassifier)(**options),
        "lightgbm": (lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier)(verbose=-1),
    }
    errors, cut = {}, len(train)
    for name, model in models.items():
        model.fit(inputs[:cut], answers[:cut])
        if regression:
            errors[name] = root_mean_squared_error(answers[cut:], model.predict(inputs[cut:]))
        else:
            errors[name] = log_loss(answers[cut:], model.predict_proba(inputs[cut:]), labels=model.classes_)
    return errors


def autogluon_error(folder, entry, python, timeout):
    script = Path(__file__).absolute().parent / "peers/with_autogluon.py"
    command = [python, script, entry["target"], entry["task"], str(timeout)]
    return float(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout.split()[-1])


def our_run(folder, entry, timeout):
    options = ["--target", entry["target"], "--task", entry["task"], "--timeout", timeout]
    return optimize(folder, "table", "--data", "train.csv", "--test-data", "test.csv", *options)


parser = arguments(__doc__)
parser.add_argument("tables", nargs="*", help="default: all")
parser.add_argument("--develop", action="store_true", help="leave the suite's test rows unread")
parser.add_argument("--timeout", default=60)
parser.add_argument("--autogluon", type=lambda path: Path(path).absolute(), help="a Python with peers/autogluon.txt")
given = parser.parse_args()
suite = tomllib.loads((given.data / "tables/suite.toml").read_text())
ratios = {}
for table in given.tables or suite:
    entry = suite[table]
    rows = read_table(given.data / "tables" / entry["file"]).frame.drop(columns=entry.get("drop", []))
    parts = split(rows, entry["target"], given.develop)
    peers = tree_errors(*parts, entry)
    with tempfile.TemporaryDirectory() as folder:
        for name, part in zip(("train", "test"), parts, strict=True):
            part.to_csv(Path(folder, f"{name}.csv"), index=False)
        if given.autogluon:
            peers["autogluon"] = autogluon_error(folder, entry, given.autogluon, given.timeout)
        shown = our_run(folder, entry, given.timeout)
    ours = shown["test"]["metrics"][shown["metric"]]
    for peer, error in peers.items():
        ratios.setdefault(peer, {})[table] = ours / error
    others = ", ".join(f"{peer} {error:.5g} (ratio {ours / error:.3f})" for peer, error in peers.items())
    print(f"{table}: ours {ours:.5g}, {others}, {shown['seconds']:.0f} s, {shown['trials']}", flush=True)
for peer, found in ratios.items():
    rest = [ratio for table, ratio in found.items() if table != "letter"]
    print(
        f"against {peer}: geometric mean {statistics.geometric_mean(found.values()):.3f} "
        f"({statistics.geometric_mean(rest) if rest else math.nan:.3f} without letter), "
        f"median {statistics.median(found.values()):.3f}, "
        f"lower on {sum(ratio < 1 for ratio in found.values())} of {len(found)}, "
        f"worst {max(found.values()):.3f} ({max(found, key=found.get)})"
    )
