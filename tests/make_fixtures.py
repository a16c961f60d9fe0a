"""Store a study of each kind in the present formats: python -m tests.make_fixtures tests/fixtures/N

Run it when a format version is released. Folders that exist are never made again. The rows are synthetic.

Each folder gets `study.toml` with its data, `studies.db`, and what this release makes of them: `show.json`,
`export`, `predictions.csv` for the new rows, `arrays.npz` with the split and the encoded rows, and `curves.json`
with the leading trial's training to its end.
"""

import contextlib
import json
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
from PIL import Image

from tests.support import customers, has_checkpoint, run, started, wait_for

STORAGE = ("--storage", "sqlite:///studies.db")
SMALL = "[space]\ndepth = 1\nwidth = 6\nepochs = 10\n"


def visits(rows, seed):
    """Every kind of column, with patients who come back and rows that stand twice."""
    random = np.random.default_rng(seed)
    dose, ward = random.uniform(900, 4000, rows).round(2), random.choice(["north", "south", "Süd", "?"], rows)
    seen = pd.Timestamp("2022-01-01") + pd.to_timedelta(random.integers(0, 500, rows), unit="D")
    frame = pd.DataFrame(
        {
            "patient_id": random.integers(1000, 1060, rows),
            "ward": ward,
            "postcode": [f"0{code}" for code in random.integers(100, 140, rows)],
            "dose": [f"{value:,.2f}".translate(str.maketrans(",.", ".,")) for value in dose],
            "cells": [f"{value:,}".replace(",", ".") for value in random.integers(1000, 9000, rows)],
            "weight": [f"{value} kg" if value % 9 else "n/a" for value in random.integers(50, 110, rows)],
            "floor": random.integers(0, 4, rows),
            "seen": seen.strftime("%d/%m/%Y"),
            "ends": np.where(random.random(rows) < 0.3, "2199-12-31", seen.strftime("%Y-%m-%d")),
            "slot": random.choice(["08:30", "12:00", "17:45"], rows),
            "tags": random.choice(["['a']", "['a', 'b']", "[]"], rows),
            "remark": [f"{random.choice(['calm', 'tired'])} after day {day}" for day in random.permutation(rows)],
            "site": "main",
            "outcome": np.where(dose / 1000 + (ward == "north") + random.normal(0, 0.7, rows) > 2.7, "Ill", "Not ill"),
        }
    )
    frame = pd.concat([frame, frame[: rows // 8]]).sample(frac=1, random_state=seed)
    return frame.assign(ticket=[f"T{seed}-{number}" for number in random.permutation(len(frame))])


def columns(folder):
    lines = visits(240, 0).to_csv(index=False, sep=";").splitlines()
    unanswered = lines[5].replace("Not ill", "").replace("Ill", "")
    lines = ["Visits of 2022", "", *lines[:50], ";" * 14, unanswered, *lines[50:], "Total" + ";" * 13 + "Ill;"]
    (folder / "data.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
    visits(24, 1).to_csv(folder / "new.csv", index=False, sep=";")
    return f'data = "data.csv"\ntarget = "outcome"\nfolds = 3\n{SMALL}'


def tables(folder, change):
    for name, rows, seed in (("data.csv", 200, 0), ("new.csv", 20, 1)):
        change(customers(rows, seed)).to_csv(folder / name, index=False)


def group(folder):
    tables(folder, lambda rows: rows.assign(id=[f"{'Hh'[i % 2]}{i % 37}" if i % 29 else "" for i in rows.index]))
    return f'data = "data.csv"\ntarget = "churn"\ndrop = "spend"\ngroup = "id"\nfolds = 3\n{SMALL}'


def time(folder):
    tables(folder, lambda rows: rows.drop(columns="churn"))
    return f'data = "data.csv"\ntarget = "spend"\ntime = "joined"\n{SMALL}'


def regression(folder):
    tables(folder, lambda rows: rows.drop(columns="churn"))
    customers(40, 2).to_parquet(folder / "test.parquet")
    return f'data = "data.csv"\ntest-data = "test.parquet"\ntarget = "spend"\nmetric = "mae"\nfolds = 2\n{SMALL}'


def workbook(folder):
    """The largest sheet is hidden, and the target is a count."""
    rows = customers(150).assign(calls=lambda rows: np.random.default_rng(0).poisson(rows.months / 20))
    with pd.ExcelWriter(folder / "data.xlsx") as writer:
        rows[:30].to_excel(writer, sheet_name="recent", index=False)
        rows.to_excel(writer, sheet_name="all", index=False, startrow=2)
        writer.sheets["all"].sheet_state = openpyxl.worksheet.worksheet.Worksheet.SHEETSTATE_HIDDEN
    customers(20, 1).to_csv(folder / "new.csv", index=False)
    return f'data = "data.xlsx"\ntarget = "calls"\ntraining = "plain"\n{SMALL}'


def stored_data(folder):
    tables(folder, lambda rows: rows.drop(columns="spend").assign(id=rows.index % 40))
    return f'data = "data.csv"\ntarget = "churn"\ngroup = "id"\nstore-data = true\nfolds = 2\n{SMALL}'


def pictures(folder):
    """Stripes in 8 and in 12 bits, and a broken file."""
    random = np.random.default_rng(0)
    for part, count in (("data", 15), ("new", 2)):
        for label in ("lying", "upright"):
            (folder / part / label).mkdir(parents=True)
            for index in range(count):
                pixels = random.integers(0, 60, (8, 8), dtype=np.uint8)
                (pixels.T if label == "upright" else pixels)[::2] += 180
                pixels = pixels if index % 4 else pixels.astype(np.uint16) * 16
                Image.fromarray(pixels).save(folder / part / label / f"{index}.png")
    (folder / "data/lying/3.png").write_text("not an image")


def images(folder):
    pictures(folder)
    return f'data = "data"\n{SMALL}blocks = 1\nfilters = 3\n'


def interrupted_table(folder):
    tables(folder, lambda rows: rows.drop(columns="spend"))
    space = "depth = 2\nwidth = 6\nepochs = 300\ndropout = 0.1\ninput_dropout = 0.1\nembedding = 'periodic'\n"
    return f'data = "data.csv"\ntarget = "churn"\nfolds = 2\npatience = 0\n[space]\n{space}'


def interrupted_images(folder):
    pictures(folder)
    space = "depth = 2\nwidth = 6\nepochs = 300\ndropout = 0.1\nblocks = 2\nfilters = 3\n"
    return f'data = "data"\npatience = 0\n[space]\n{space}'


def train(folder):
    run(folder, "optimize", "--study", "study.toml", "--trials", 2, "--workers", 1, *STORAGE)
    run(folder, "export", "--study", "study", "--output", "export", *STORAGE)
    new = next(folder.glob("new*")).name
    run(folder, "predict", "--study", "study", new, "--output", "predictions.csv", *STORAGE)


def interrupt(folder):
    words = ("optimize", "--study", "study.toml", "--trials", 1, *STORAGE)
    with started(folder, *words, env={"AUTOML_CHECKPOINT_SECONDS": "1.5"}):
        wait_for(lambda: has_checkpoint("study", f"sqlite:///{folder}/studies.db"))


def record(folder):
    """A copy of the study is run to its end with --store-data, which shows the arrays that it trains on."""
    (folder / "show.json").write_text(run(folder, "show", "--study", "study", "--json", *STORAGE).stdout)
    copy = ("--storage", "sqlite:///copy.db")
    run(folder, "copy", "--study", "study", "--to", copy[1], *STORAGE)
    run(folder, "optimize", "--study", "study", "--store-data", *copy)
    with contextlib.closing(sqlite3.connect(folder / "copy.db")) as database:
        query = "SELECT content FROM automl_parts JOIN automl_artifacts USING (artifact) WHERE kind = 'data'"
        (folder / "arrays.npz").write_bytes(database.execute(query).fetchone()[0])
        result = json.loads(database.execute("SELECT result FROM automl_studies").fetchone()[0])
        (folder / "curves.json").write_text(json.dumps(result["curves"]))
    with contextlib.closing(sqlite3.connect(folder / "studies.db")) as database:
        database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    for path in (*folder.glob("copy.db*"), *folder.glob("studies.db-*")):
        path.unlink()


FINISHED = (columns, group, time, regression, workbook, stored_data, images)
INTERRUPTED = (interrupted_table, interrupted_images)

if __name__ == "__main__":
    for case in (*FINISHED, *INTERRUPTED):
        if not (destination := Path(sys.argv[1], case.__name__)).exists():
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch)
                (folder / "study.toml").write_text(case(folder))
                (train if case in FINISHED else interrupt)(folder)
                record(folder)
                shutil.copytree(folder, destination)
