"""Studies with a network of the user's own."""

import numpy as np
import pytest

import automl
from tests.support import ROOT, customers, run, shown


def test_the_custom_example_runs_and_resumes_only_with_its_file(tmp_path):
    run(tmp_path, "optimize", "--study", ROOT / "examples/residual.py", "--trials", 2)
    found = shown(tmp_path, "residual")
    assert found["test"]["metrics"]["accuracy"] > 0.85
    assert {"residual_blocks", "learning_rate"} <= set(found["best_trial"]["params"])
    assert "Pass its path" in run(tmp_path, "optimize", "--study", "residual", "--trials", 3, status=2).stderr
    assert automl.open_study("residual").predict(np.zeros((2, 8, 8))).shape == (2,)


CUSTOM = """import keras
OPTIONS = {{"target": "churn", "space": {{"epochs": 8}}}}
@keras.saving.register_keras_serializable()
class Mine(keras.layers.Layer):
    def call(self, x): return x
def build(trial, input_shape, outputs):
    return keras.Sequential([keras.Input(input_shape), {layers}])
"""


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ("keras.layers.Dense(oops)", r"line 7:\n    return keras.*\nNameError"),
        ("keras.layers.Dense(", r"line 7:(.|\n)*SyntaxError"),
        ("Mine(), keras.layers.Dense(outputs)", "'Mine', and could not be loaded"),
        ("keras.layers.Lambda(lambda x: x), keras.layers.Dense(outputs)", "'Lambda'"),
        ("keras.layers.Dense(outputs, activation=lambda x: x)", "could not be loaded"),
        ("keras.layers.Dense(7)", r"Dense\(2\)"),
    ],
)
def test_a_mistake_in_a_custom_study_is_shown_before_anything_is_stored(layers, message, tmp_path):
    (tmp_path / "mine.py").write_text(CUSTOM.format(layers=layers))
    with pytest.raises(automl.InputError, match=message):
        automl.optimize("mine.py", customers())
    assert not (tmp_path / "storage").exists()


def test_a_custom_table_model_may_end_in_softmax_and_suggest_our_parameters(tmp_path):
    (tmp_path / "mine.py").write_text(
        CUSTOM.format(
            layers="keras.layers.Dense(trial.suggest_categorical('batch_size', [20, 30]), 'relu'), "
            "keras.layers.Dense(outputs, 'softmax')"
        )
    )
    assert automl.optimize("mine.py", customers(), trials=1).summary()["test"]["metrics"]["accuracy"] > 0.75


def test_a_trial_that_always_kills_its_worker_is_given_up_and_replaced(tmp_path, caplog):
    is_deadly = "trial.number == 1 and type(trial).__name__ == 'FixedTrial'"
    deadly = f"__import__('signal').raise_signal(9) if {is_deadly} else keras.layers.Dense(outputs)"
    (tmp_path / "mine.py").write_text(CUSTOM.format(layers=deadly))
    trials = automl.optimize("mine.py", customers(), trials=2, workers=1, pruner="none").study.trials
    assert [trial.state.name for trial in trials] == ["COMPLETE", "FAIL", "COMPLETE"]
    assert trials[1].user_attrs["error"].startswith("Its worker died 12 times")
    assert caplog.text.count("The worker of trial 1 died") == 1


def test_three_failures_in_a_row_stop_the_run_with_the_cause(tmp_path):
    failing = "keras.layers.Dense(outputs) if trial.number < 1 else 1 / 0"
    (tmp_path / "mine.py").write_text(CUSTOM.format(layers=failing))
    with pytest.raises(automl.AutoMLError, match=r"3 trials in a row failed(.|\n)*ZeroDivisionError"):
        automl.optimize("mine.py", customers(), trials=9, workers=1)
    found = automl.open_study("mine").summary()
    assert (found["trials"]["complete"], found["trials"]["failed"]) == (1, 3)
    assert found["test"], "what completed before the failures still gets its result"
