"""The column to predict."""

import numpy as np
import pandas as pd
import pytest

from tests.support import prepared


def test_a_sum_below_a_numeric_target_is_left_out():
    rows = pd.DataFrame({"x": [*np.arange(40) % 7, np.nan], "y": [*np.arange(40) / 4, 195]})
    found = prepared(rows, target="y").definition
    assert (found.rows + found.test_rows, "totals" in found.notes[0]) == (40, True)


def test_labels_stay_as_written(tmp_path):
    labels = ["NA", "None", "007", "-1", "TRUE", "A", "a"]
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{i % 5}, {labels[i % 7]}\n" for i in range(140)))
    assert sorted(prepared(tmp_path / "t.csv", target="y").definition.target.classes) == sorted(labels)


def test_na_in_a_numeric_target_is_missing(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{i % 7},{'NA' if i < 5 else i / 3}\n" for i in range(105)))
    found = prepared(tmp_path / "t.csv", target="y").definition
    assert (found.target.task, found.rows + found.test_rows) == ("regression", 100)
    assert "left out 5 rows" in found.notes[0]


RANDOM = np.random.default_rng(0)


def target_for(name, values):
    return prepared(pd.DataFrame({"x": RANDOM.normal(size=len(values)), name: values}), target=name).definition.target


@pytest.mark.parametrize(
    ("name", "values", "task"),
    [
        ("visits", RANDOM.poisson(1.2, 500), "regression"),
        ("days_absent", RANDOM.poisson(3, 500) * RANDOM.integers(2, size=500), "regression"),
        ("fault", RANDOM.geometric(0.45, 500) - 1, "classification"),
        ("num_children", RANDOM.integers(4, size=500), "regression"),
        ("y", RANDOM.negative_binomial(3, 0.6, 500), "regression"),
        ("stars", RANDOM.choice(5, 500, p=[0.1, 0.2, 0.4, 0.25, 0.05]) + 1, "classification"),
        ("quality", RANDOM.binomial(6, 0.45, 500) + 3, "classification"),
        ("class", RANDOM.poisson(2, 500), "classification"),
        ("y", RANDOM.integers(10, size=500), "classification"),
        ("target", RANDOM.choice(4, 500, p=[0.6, 0.25, 0.1, 0.05]), "classification"),
        ("visits", pd.Categorical(RANDOM.poisson(1.2, 500)), "classification"),
    ],
)
def test_only_a_clear_count_is_a_number(name, values, task):
    assert target_for(name, values).task == task


@pytest.mark.parametrize(
    ("name", "positive", "other"),
    [
        ("is_toxic", "Toxic", "Not Toxic"),
        ("label", "smoker", "non-smoker"),
        ("label", "Satisfied", "unsatisfied"),
        ("y", "Has diabetes", "Doesn't have diabetes"),
        ("is_spam", "spam", "ham"),
        ("result", "malignant", "benign"),
    ],
)
def test_the_positive_class_is_the_one_that_the_words_name_even_if_it_is_the_commoner(name, positive, other):
    assert target_for(name, [positive, positive, other] * 30).positive_label == positive


def test_integer_categories_are_predicted_as_integers():
    assert target_for("y", pd.Categorical([10, 20, 30] * 30)).label_type == "int"
