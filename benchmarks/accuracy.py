"""Test accuracy of the ready-made studies within a time budget."""

import itertools
import tempfile

from command import arguments, optimize

CASES = {  # the study, its local copy, the timeout, and further options
    "mnist_conv": ("mnist", "mnist", 600, ("--model", "conv")),
    "fashion_mnist": ("fashion_mnist", "fashion_mnist", 900, ()),
    "hasy": ("hasy", "hasyv2", 1800, ()),
    "penguins": ("penguins", "tables/penguins.csv", 60, ()),
    "wine": ("wine", "tables/winequalityN.csv", 60, ()),
}

parser = arguments(__doc__)
parser.add_argument("cases", nargs="+", choices=CASES)
parser.add_argument("--seeds", nargs="+", type=int, default=[0])
given = parser.parse_args()
for case, seed in itertools.product(given.cases, given.seeds):
    study, copy, timeout, more = CASES[case]
    with tempfile.TemporaryDirectory() as folder:
        shown = optimize(folder, study, "--data", given.data / copy, "--timeout", timeout, "--seed", seed, *more)
    low, high = shown["test"]["interval"]
    print(
        f"{case}, seed {seed}: test {shown['test']['metrics']['accuracy']:.2%} ({low:.2%} to {high:.2%}), "
        f"validation {shown['model']['validation']['accuracy']:.2%}, {shown['seconds']:.1f} s, {shown['trials']}",
        flush=True,
    )
