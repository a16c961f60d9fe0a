"""Write the fixtures of a new format version: python -m tests.make_fixtures tests/fixtures/N

Those of earlier versions are never made again. The rows are synthetic.
"""

import sqlite3
import sys
import tempfile
from pathlib import Path

import pandas as pd

import automl
from tests.support import customers, has_checkpoint, started, wait_for

SMALL = {"depth": 1, "width": 6}

folder = Path(sys.argv[1]).absolute()
folder.mkdir()
customers(120).drop(columns="spend").to_csv(folder / "rows.csv", index=False)
rows = pd.read_csv(folder / "rows.csv")  # given as a frame, so that no path is stored
with tempfile.TemporaryDirectory() as scratch:
    storage = f"sqlite:///{scratch}/studies.db"
    options = {"data": rows, "target": "churn", "folds": 2, "storage": storage}
    finished = automl.optimize("finished", trials=3, metric="f1", space=SMALL, **options)
    finished.export(folder / "export")
    finished.predictor.predict_frame(rows).to_csv(folder / "predictions.csv", index=False)

    Path(scratch, "s.toml").write_text(
        'source = "digits"\nmodel = "dense"\npatience = 0\n[space]\ndepth = 1\nwidth = 6\nepochs = 200\ndropout = 0.1'
    )
    words = ("optimize", "--study", "s.toml", "--name", "interrupted", "--trials", 1, "--storage", storage)
    with started(scratch, *words, env={"AUTOML_CHECKPOINT_SECONDS": "0.5"}):
        wait_for(lambda: has_checkpoint("interrupted", storage))
    sqlite3.connect(f"{scratch}/studies.db").execute("VACUUM INTO ?", [str(folder / "studies.db")])
