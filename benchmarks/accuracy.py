"""Test accuracy of the ready-made studies within a time budget."""

import statistics
import tempfile

from command import arguments, automl, optimize

CASES = {  # the study, its local copy, the timeout, the seeds, and further options
    "mnist": ("mnist", "mnist", 120, (0, 1, 2), ()),
    "mnist_conv": ("mnist", "mnist", 600, (0,), ("--model", "conv")),
    "fashion_mnist": ("fashion_mnist", "fashion_mnist", 900, (0,), ()),
    "hasy": ("hasy", "hasyv2", 1800, (0,), ()),
    "penguins": ("penguins", "tables/penguins.csv", 60, (0,), ()),
    "wine": ("wine", "tables/winequalityN.csv", 60, (0,), ()),
}

parser = arguments(__doc__)
parser.add_argument("cases", nargs="+", choices=CASES)
parser.add_argument("--keep", help="a storage URL in which to keep each case's first study")
given = parser.parse_args()
for case in given.cases:
    study, copy, timeout, seeds, more = CASES[case]
    accuracies = []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            shown = optimize(folder, study, "--data", given.data / copy, "--timeout", timeout, "--seed", seed, *more)
            if given.keep and seed == seeds[0]:
                automl(folder, "copy", "--study", study, "--to", given.keep, "--name", case)
        accuracies.append(shown["test"]["metrics"]["accuracy"])
        low, high = shown["test"]["interval"]
        print(
            f"{case}, seed {seed}: test {accuracies[-1]:.2%} ({low:.2%} to {high:.2%}), "
            f"validation {shown['model']['validation']['accuracy']:.2%}, "
            f"best trial {shown['best_trial']['value']:.2%}, "
            f"{shown['seconds']:.1f} s, {shown['trials']}",
            flush=True,
        )
    print(f"{case}: mean test accuracy {statistics.mean(accuracies):.2%}", flush=True)
