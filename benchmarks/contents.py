"""Text and photographs, each beside its peer. Every run of ours starts with an empty cache."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from command import ROOT, arguments, automl, watched

from automl.data.encoders import files
from automl.machine import on_all_cores

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def peer(*words):
    began, command = time.monotonic(), [given.peers, ROOT / "benchmarks/peers/with_encoders.py", *words]
    scores = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return scores, round(time.monotonic() - began)


def ours(title, metrics, *words):
    runs = []
    for seed in range(given.seeds):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["AUTOML_CACHE"] = f"{folder}/cache"
            seconds, memory = watched(folder, "optimize", "--study", "s", "--seed", seed, *words)
            shown = json.loads(automl(folder, "show", "--study", "s", "--json"))
        runs.append(shown["test"]["metrics"])
        scores = [
            f"{name} {runs[-1][name]:.4f} (validation {shown['model']['validation'][name]:.4f})" for name in metrics
        ]
        print(f"{title}, seed {seed}:", *scores, f"{seconds:.0f} s, {max(memory):.1f} GB,", shown["trials"], flush=True)
    print(
        f"{title}, mean:", *(f"{name} {statistics.mean(run[name] for run in runs):.4f}" for name in metrics), flush=True
    )


def split_of(name):
    return given.data / f"text/{name}_train.csv", given.data / f"text/{name}_test.csv"


def banking77(scratch):
    train, test = split_of("banking77")
    words = ("--data", train, "--test-data", test, "--target", "category", "--timeout", 120)
    ours("banking77", ["accuracy"], *words)
    ours("banking77 without an encoder", ["accuracy"], *words, "--text-encoder", "none")
    print("a linear model, and its seconds:", *peer("questions", train, test), flush=True)


def tables(scratch):
    for name, target, metrics in (
        ("salaries", "current_annual_salary", ["rmse"]),
        ("midwest", "Census_Region", ["log_loss", "accuracy"]),
    ):
        train, test = split_of(name)
        ours(name, metrics, "--data", train, "--test-data", test, "--target", target, "--timeout", 60)
        print("skrub, and its seconds:", *peer("table", train, test, target), flush=True)


def clothing(scratch):
    folder = given.data / "clothing"
    ours("clothing", ["accuracy"], "--data", folder, "--timeout", 180)
    scores = peer("photographs", folder / "test", folder / "train", folder / "validation")
    print("DINOv2 at 168 pixels and a linear model, and its seconds:", *scores, flush=True)


def few_photographs(scratch):
    folder, random = given.data / "clothing", np.random.default_rng(0)
    for source in sorted((folder / "train").iterdir()):
        (scratch / source.name).mkdir()
        for path in random.choice(sorted(source.iterdir()), 20, replace=False):
            shutil.copy(path, scratch / source.name)
    ours("20 a class", ["accuracy"], "--data", scratch, "--test-data", folder / "test", "--timeout", 60)
    print("DINOv2 and a linear model, and its seconds:", *peer("photographs", folder / "test", scratch), flush=True)


def write_texts(folder, seed=0):
    """Twenty topics, each with its own taste among 300,000 made-up words, which are as uneven as a language's."""
    random, letters = np.random.default_rng(seed), np.array(list("etaoinshrdlcumwfgypbvk"))
    words = np.array(["".join(random.choice(letters, length)) for length in random.integers(3, 10, 300_000)], object)
    texts, topics = [], []
    for topic in range(20):
        chances = np.exp(random.normal(size=len(words)) * np.linspace(0.2, 2.5, len(words)) ** 0.5) / (
            3 + np.arange(len(words))
        )
        drawn = random.choice(words, (55_000, 20), p=chances / chances.sum())
        texts += [" ".join(row[:length]) for row, length in zip(drawn, random.integers(5, 21, len(drawn)), strict=True)]
        topics += [f"topic {topic}"] * len(drawn)
    rows = pd.DataFrame({"text": texts, "topic": topics}).sample(frac=1, random_state=seed)
    rows[:1_000_000].to_csv(folder / "train.csv", index=False)
    rows[1_000_000:].to_csv(folder / "test.csv", index=False)


def million(scratch):
    write_texts(scratch)
    train, test = scratch / "train.csv", scratch / "test.csv"
    ours("a million texts", ["accuracy"], "--data", train, "--test-data", test, "--target", "topic", "--timeout", 300)
    print("a linear model on hashed words, and its seconds:", *peer("hashed", train, test), flush=True)


def reference(scratch):
    """How far our encoders' outputs are from those of the transformers library."""
    texts = ["My card hasn't arrived!", "Où est ma carte ?", "我的卡还没到", "a long story " * 30]
    image = np.random.default_rng(0).integers(256, size=(15, 11, 3), dtype=np.uint8).repeat(14, 0).repeat(14, 1)
    np.savez(scratch / "inputs.npz", texts=texts, image=image)
    wanted, _ = peer("reference", scratch / "inputs.npz", files.FAMILIES["bert"].default, MULTILINGUAL)
    for name, vectors in wanted.items():
        family, inputs = ("dinov2", [image]) if "dinov2" in name else ("bert", texts)
        found = files.loaded(files.find(family, name)).vectors(inputs)
        print(
            f"{name}: at most {np.abs(found - vectors).max():.1e} apart, in values of up to {np.abs(vectors).max():.1f}"
        )


def rates(scratch):
    """Of the encoders alone. An image's time does not depend on what it shows."""
    texts = list(pd.read_csv(split_of("banking77")[0]).text)
    images = list(np.random.default_rng(0).integers(256, size=(600, 168, 168, 3), dtype=np.uint8))
    for family, inputs, kind in (("bert", texts, "texts of banking77"), ("dinov2", images, "images of 168 pixels")):
        model = files.loaded(files.find(family, files.FAMILIES[family].default))
        began = time.monotonic()
        with on_all_cores(model.vectors, [inputs[start::10] for start in range(10)]) as parts:
            list(parts)
        print(f"{len(inputs) / (time.monotonic() - began):.0f} {kind} a second", flush=True)


CASES = {case.__name__: case for case in (reference, rates, banking77, tables, clothing, few_photographs, million)}

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}. Default: all")
    parser.add_argument("--peers", required=True, help="a Python that has benchmarks/peers/contents.txt installed")
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_intermixed_args()
    for case in given.cases or CASES:
        with tempfile.TemporaryDirectory() as folder:
            CASES[case](Path(folder))
