"""Large inputs and long studies: time, memory, and the size of the database."""

import itertools
import json
import statistics
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from command import automl, optimize, run_cases, trials_of, watched
from optuna.trial import TrialState

from automl.store import optuna_tables
from automl.study.asking.request import stored_study


def write_rows(path, rows):
    random = np.random.default_rng(0)
    columns = {f"number_{i}": random.normal(size=rows).round(5) for i in range(40)}
    columns |= {
        f"category_{i}": pa.array([f"value {v}" for v in range(20)]).take(random.integers(20, size=rows))
        for i in range(9)
    }
    signal = columns["number_0"] * columns["number_1"] + np.sin(2 * columns["number_2"])
    pyarrow.csv.write_csv(pa.table(columns | {"y": signal + random.normal(size=rows) > 0}), path)


def million(data, folder):
    words = ("optimize", "--study", "large", "--data", "rows.csv", "--target", "y")
    for rows in (100, 100_000, 1_000_000):
        write_rows(Path(folder, "rows.csv"), rows)
        print(f"{rows:,} rows of 50 columns: prepared in {watched(folder, *words, '--dry-run')[0]:.1f} s", flush=True)
    seconds, memory = watched(folder, *words, "--timeout", 60)
    shown = json.loads(automl(folder, "show", "--study", "large", "--json"))
    print(f"--timeout 60: {seconds:.1f} s, at most {max(memory):.2f} GB, {shown['trials']}")
    print(f"test log loss {shown['test']['metrics']['log_loss']:.4f}, baselines {shown['baselines']}")


def long_study(data, folder):
    """200 MNIST trials over the whole default space of networks, one epoch each."""
    Path(folder, "long.toml").write_text(
        'source = "tfds:mnist"\nmodel = "dense"\n[space]\nepochs = 1\nbatch_size = 512\nrotation = 0\nbend = 0'
    )
    seconds, memory = watched(folder, "optimize", "--study", "long.toml", "--data", data / "mnist", "--trials", 200)
    size = sum(path.stat().st_size for path in Path(folder, "storage").iterdir()) / 1e6
    fifths = ", ".join(f"{statistics.median(part):.2f}" for part in np.array_split(memory, 5))
    largest = trials_of(folder, "long")["parameters"].max()
    print(f"200 trials in {seconds:.0f} s, of up to {largest:,} parameters: {size:.0f} MB stored")
    print(f"GB of memory in each fifth of the run: {fifths}")


def many_trials(data, folder):
    """Copies of 12 real trials fill the study to 5,000."""
    optimize(folder, "digits", "--trials", 12, "--timeout", 30)
    study = stored_study("digits", f"sqlite:///{folder}/storage/automl.db")
    real = [trial for trial in study.trials() if trial.state.is_finished()]

    def fill(connection):
        for number in range(len(study.trials()), 5000):
            trial, trial_id = real[number % len(real)], optuna_tables.create_trial(connection, study.study_id, number)
            optuna_tables.set_params(connection, trial_id, trial.params, trial.distributions)
            optuna_tables.set_attrs(connection, optuna_tables.user_attrs, trial_id, trial.user_attrs)
            for step, value in trial.intermediate_values.items():
                optuna_tables.set_report(connection, trial_id, step, value)
            optuna_tables.set_state(connection, trial_id, TrialState.COMPLETE, (trial.value or 0) - number * 1e-6)

    study.write(fill)
    print(f"show with 5,000 trials: {watched(folder, 'show', '--study', 'digits')[0]:.1f} s")
    automl(folder, "optimize", "--study", "digits", "--trials", 5010, "--timeout", 40, "--workers", 1)
    new = study.trials()[5000:]
    gaps = [
        (later.datetime_start - earlier.datetime_complete).total_seconds() for earlier, later in itertools.pairwise(new)
    ]
    print(f"from one trial's end to the next one's start: at most {max(gaps):.2f} s, over {len(gaps)} trials")


run_cases(__doc__, million, long_study, many_trials)
