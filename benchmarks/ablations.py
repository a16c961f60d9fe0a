"""What each part of the networks and of the search is worth. The suite's test rows stay unread."""

import os
import shutil
import statistics
import tempfile
from pathlib import Path
from unittest import mock

import suite
from command import arguments

import automl

# A holdout makes a trial several times quicker, so that a minute holds about as many as five do with folds.
USUAL = {"timeout": 60, "folds": 1}

OPTIONS = {
    "plain layers": {"space": {"connection": "plain"}},
    "no Muon": {"space": {"optimizer": "adam"}},
    "no noise": {"space": {"noise": 0}},
    "no sparsity": {"space": {"sparsity": 0}},
    "random sampler": {"sampler": "random"},
    "no pruner": {"pruner": "none"},
}
# What no option reaches is changed in a copy of the package: in this file of `search`, this text becomes that.
EDITS = {
    "recipes alone": ("planning/sources", "recipes, longer, near_a_member, anywhere)", "recipes)"),
    "no longer runs": ("planning/sources", "recipes, longer, ", "recipes, "),
    "longer but not wider": ("planning/sources", "_WIDER = 2, 1.4", "_WIDER = 4, 1"),
    "longer for every member": ("planning/sources", "_STILL_IMPROVING = 0.75", "_STILL_IMPROVING = 0"),
    "the best trial for the blend": ("planning/planner", "self.definition, blend)", "self.definition, None)"),
    "no values kept": ("planning/neighbours", "_KEPT_SHARE = 0.7", "_KEPT_SHARE = 0"),
    "any distance": ("planning/planner", "if wish.near:", "if False:"),
    "random values for TPE's": ("mirror", "_TPE_ATTEMPTS = 6", "_TPE_ATTEMPTS = 0"),
}


def run(table, change, seed):
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, PYTHONPATH=folder):
        if change in EDITS:
            module, old, new = EDITS[change]
            file = shutil.copytree(Path(automl.__file__).parent, Path(folder, "automl")) / "search" / f"{module}.py"
            assert file.read_text().count(old) == 1, f"{file.name} has changed"
            file.write_text(file.read_text().replace(old, new))
        return table.run(seed=seed, **USUAL, **OPTIONS.get(change, {}))


parser = arguments(__doc__)
parser.add_argument("changes", nargs="*", help="default: all")
parser.add_argument("--tables", nargs="+", default=["letter", "housing", "bike"])
parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
given = parser.parse_args()
changes = given.changes or [*OPTIONS, *EDITS]
if unknown := set(changes) - {*OPTIONS, *EDITS}:
    parser.error(f"there is no {unknown}")
ratios = {change: {name: [] for name in given.tables} for change in changes}
for seed in given.seeds:
    for name in given.tables:
        table, errors = suite.table(given.data, name, develop=True), {}
        for change in ("nothing", *changes):
            shown = run(table, change, seed)
            errors[change] = shown["error"]
            print(f"{name}, seed {seed}, {change}: {suite.in_short(shown)}", flush=True)
        for change in changes:
            ratios[change][name].append(errors[change] / errors["nothing"])
for change, by_table in ratios.items():
    means = {name: statistics.geometric_mean(found) for name, found in by_table.items()}
    print(f"{change}: {statistics.geometric_mean(means.values()):.3f}", *(f"{n} {r:.3f}" for n, r in means.items()))
