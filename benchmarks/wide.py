"""Generated tables of 300 rows and 1,500 columns: our RMSE on fresh rows, over that of tuned ridge regression."""

import statistics

import numpy as np
import pandas as pd
import suite
from sklearn.linear_model import RidgeCV
from sklearn.metrics import root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ROWS, FRESH_ROWS, COLUMNS = 300, 2000, 1500
SEEDS = (0, 1)


def every_column_counts(random, rows):
    inputs = random.normal(size=(rows, COLUMNS))
    return inputs, inputs @ random.normal(size=COLUMNS)


def hidden_factors(random, rows):
    factors = random.normal(size=(rows, 30))
    inputs = factors @ random.normal(size=(30, COLUMNS)) + 6 * random.normal(size=(rows, COLUMNS))
    return inputs, factors @ random.normal(size=30)


def ten_columns_count(random, rows):
    inputs = random.normal(size=(rows, COLUMNS))
    return inputs, inputs[:, :10] @ random.normal(size=10)


def ratio(generate, seed):
    random = np.random.default_rng(seed)
    inputs, signal = generate(random, ROWS + FRESH_ROWS)
    inputs, answers = inputs.round(3), signal / signal.std() + 0.5 * random.normal(size=len(signal))
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.geomspace(1e-2, 1e6, 50))).fit(inputs[:ROWS], answers[:ROWS])
    error = root_mean_squared_error(answers[ROWS:], ridge.predict(inputs[ROWS:]))
    frame = pd.DataFrame(inputs).add_prefix("x").assign(y=answers)
    shown = suite.Table("y", "regression", frame[:ROWS], frame[ROWS:]).run(timeout=60, seed=seed)
    print(f"{generate.__name__}, seed {seed}: {suite.in_short(shown)}, ridge {error:.5g}", flush=True)
    return shown["error"] / error


for generate in (every_column_counts, hidden_factors, ten_columns_count):
    print(f"{generate.__name__}: {statistics.geometric_mean([ratio(generate, seed) for seed in SEEDS]):.3f}")
