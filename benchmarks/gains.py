"""What the search gains from more time, from its sampler and pruner, and from an earlier study."""

import statistics

import suite
from command import run_cases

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


def time(data, folder):
    errors = {label: {} for label in RUNS}
    for name in TABLES:
        table = suite.table(data, name)
        for label, options in RUNS.items():
            errors[label][name] = mean_error(f"{name}, {label}", (table.run(seed=seed, **options) for seed in SEEDS))
    ours = errors.pop("300 s")
    for label, others in errors.items():
        print_ratios(f"300 s over {label}", {name: ours[name] / others[name] for name in TABLES})


def learning(data, folder):
    """The teacher has half of the training rows, and the learner the other half."""
    ratios = {}
    for name in TABLES:
        table = suite.table(data, name)
        earlier, later = table.train.iloc[::2], table.train.iloc[1::2]
        table._replace(train=earlier).study(folder, name, timeout=300, seed=max(SEEDS) + 1)
        errors = {}
        for label, options in {"fresh": FOUR, "taught": FOUR | {"learn_from": name}}.items():
            studies = (
                table._replace(train=later).study(folder, f"{name}-{label}-{seed}", seed=seed, **options)
                for seed in SEEDS
            )
            errors[label] = mean_error(f"{name}, {label}", studies)
        ratios[name] = errors["taught"] / errors["fresh"]
    print_ratios("taught over fresh", ratios)


run_cases(__doc__, time, learning)
