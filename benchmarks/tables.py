"""The table suite: our test error at 60 s, over that of AutoGluon's best preset, default CatBoost and LightGBM."""

import math
import statistics
import subprocess
import tempfile
from pathlib import Path

import catboost
import lightgbm
import pandas as pd
import suite
from command import arguments
from sklearn.metrics import log_loss, root_mean_squared_error


def tree_errors(table):
    both, regression = pd.concat([table.train, table.test]), table.task == "regression"
    inputs, answers = suite.typed(both.drop(columns=table.target)), both[table.target].str.strip()
    answers = answers.astype(float).to_numpy() if regression else pd.factorize(answers, sort=True)[0]
    options = {"verbose": 0, "allow_writing_files": False, "cat_features": list(inputs.select_dtypes("category"))}
    models = {
        "catboost": (catboost.CatBoostRegressor if regression else catboost.CatBoostClassifier)(**options),
        "lightgbm": (lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier)(verbose=-1),
    }
    errors, cut = {}, len(table.train)
    for name, model in models.items():
        model.fit(inputs[:cut], answers[:cut])
        if regression:
            errors[name] = root_mean_squared_error(answers[cut:], model.predict(inputs[cut:]))
        else:
            errors[name] = log_loss(answers[cut:], model.predict_proba(inputs[cut:]), labels=model.classes_)
    return errors


def autogluon_error(table, python, timeout):
    command = [python, Path(__file__).absolute().parent / "peers/with_autogluon.py", table.target, table.task, timeout]
    with tempfile.TemporaryDirectory() as folder:
        table.write(folder)
        ended = subprocess.run(list(map(str, command)), cwd=folder, check=True, stdout=subprocess.PIPE)
    return float(ended.stdout.split()[-1])


parser = arguments(__doc__)
parser.add_argument("tables", nargs="*", help="default: all")
parser.add_argument("--develop", action="store_true", help="leave the suite's test rows unread")
parser.add_argument("--timeout", type=float, default=60)
parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
parser.add_argument("--autogluon", type=lambda path: Path(path).absolute(), help="a Python with peers/autogluon.txt")
given = parser.parse_args()
ratios = {}
for name in given.tables or suite.entries(given.data):
    table, ours, of_autogluon = suite.table(given.data, name, given.develop), [], []
    for seed in given.seeds:
        if given.autogluon:
            of_autogluon.append(autogluon_error(table, given.autogluon, given.timeout))
        shown = table.run(timeout=given.timeout, seed=seed)
        ours.append(shown["error"])
        print(f"{name}, seed {seed}: {suite.in_short(shown)}", *of_autogluon[-1:], flush=True)
    mean, peers = statistics.geometric_mean(ours), tree_errors(table)
    if of_autogluon:
        peers["autogluon"] = statistics.geometric_mean(of_autogluon)
    for peer, error in peers.items():
        ratios.setdefault(peer, {})[name] = mean / error
    others = ", ".join(f"{peer} {error:.5g} (ratio {mean / error:.3f})" for peer, error in peers.items())
    print(f"{name}: ours {mean:.5g}, {others}", flush=True)
for peer, found in ratios.items():
    rest = [ratio for table, ratio in found.items() if table != "letter"]
    print(
        f"against {peer}: geometric mean {statistics.geometric_mean(found.values()):.3f} "
        f"({statistics.geometric_mean(rest) if rest else math.nan:.3f} without letter), "
        f"median {statistics.median(found.values()):.3f}, "
        f"lower on {sum(ratio < 1 for ratio in found.values())} of {len(found)}, "
        f"worst {max(found.values()):.3f} ({max(found, key=found.get)})"
    )
