"""What the search gains from more time, from its sampler and pruner, and from an earlier study."""

import statistics
import tempfile

import suite
from command import arguments

TABLES = ("letter", "housing", "bike", "students", "concrete", "credit")
SEEDS = (0, 1)
RUNS = {
    "300 s": {"timeout": 300},
    "60 s": {"timeout": 60},
    "300 s at random": {"timeout": 300, "sampler": "random", "pruner": "none"},
}
FOUR = {"trials": 4, "timeout": 60}  # which cuts a teacher's longer runs to the time that a recipe may have


def mean_error(label, studies):
    errors = []
    for seed, shown in zip(SEEDS, studies, strict=True):
        print(f"{label}, seed {seed}: {suite.in_short(shown)}", flush=True)
        errors.append(shown["error"])
    return statistics.geometric_mean(errors)


def print_ratios(label, ratios):
    each = ", ".join(f"{name} {ratio:.3f}" for name, ratio in ratios.items())
    print(f"{label}: {statistics.geometric_mean(ratios.values()):.3f} ({each})")


def time(data, names):
    errors = {label: {} for label in RUNS}
    for name in names:
        table = suite.table(data, name)
        for label, options in RUNS.items():
            errors[label][name] = mean_error(f"{name}, {label}", (table.run(seed=seed, **options) for seed in SEEDS))
    ours = errors.pop("300 s")
    for label, others in errors.items():
        print_ratios(f"300 s over {label}", {name: ours[name] / others[name] for name in names})


def learning(data, names):
    """The teacher has half of the training rows, and the learner the other half."""
    ratios = {}
    for name in names:
        table = suite.table(data, name)
        earlier, later = (table._replace(train=table.train.iloc[start::2]) for start in (0, 1))
        errors = {}
        with tempfile.TemporaryDirectory() as folder:
            earlier.study(folder, name, timeout=300, seed=max(SEEDS) + 1)
            for label, options in {"fresh": FOUR, "taught": FOUR | {"learn_from": name}}.items():
                studies = (later.study(folder, f"{label}-{seed}", seed=seed, **options) for seed in SEEDS)
                errors[label] = mean_error(f"{name}, {label}", studies)
        ratios[name] = errors["taught"] / errors["fresh"]
    print_ratios("taught over fresh", ratios)


CASES = {"time": time, "learning": learning}

parser = arguments(__doc__)
parser.add_argument("cases", nargs="+", choices=CASES)
parser.add_argument("--tables", nargs="+", default=TABLES)
given = parser.parse_args()
for case in given.cases:
    CASES[case](given.data, given.tables)
