"""Intervals, reasons, drift, subgroups and comparisons, against what is known to be true."""

import dataclasses
import itertools
import math

import numpy as np
import pandas as pd
import pytest

import automl
from tests.predictor.formulas import predictor_of


def formula(rows):
    return 3 * rows["a"] + 2 * rows["a"] * rows["b"] + rows["c"] ** 2 + 2 * (rows["plan"] == "pro")


def table(rows, seed, shares=(0.5, 0.3, 0.2)):
    """The noise is four times as large in one shop."""
    random = np.random.default_rng(seed)
    found = pd.DataFrame(random.uniform(-1, 1, (rows, 3)), columns=["a", "b", "c"])
    found["plan"], found["shop"] = (
        random.choice(["basic", "pro", "team"], rows, p=shares),
        random.choice(["calm", "wild"], rows),
    )
    return found.assign(y=formula(found) + random.normal(size=rows) * np.where(found.shop == "wild", 2, 0.5))


def classes(rows, seed):
    found = table(rows, seed)
    return found.assign(y=np.where(np.random.default_rng([seed, 1]).logistic(size=rows) < formula(found), "yes", "no"))


@pytest.fixture(scope="module")
def model():
    return predictor_of(table(4000, 0), formula, split="random")


@pytest.fixture(scope="module")
def classifier():
    return predictor_of(classes(4000, 0), formula, split="random")


def test_an_interval_is_wide_only_where_the_model_is_unsure_and_covers_everywhere(model):
    new = table(10_000, 1)
    found = model.predict_frame(new, interval=0.9)
    is_covered, widths = new.y.between(found.lower, found.upper), found.upper - found.lower
    assert is_covered.groupby(new.shop).mean().tolist() == pytest.approx([0.9, 0.9], abs=0.025)
    assert widths.groupby(new.shop).mean().tolist() == pytest.approx([3.29 * 0.5, 3.29 * 2], rel=0.08)
    for wrong, finding in ((90, "such as 0.9"), (0.99999, "at most 0.99")):
        with pytest.raises(automl.InputError, match=finding):
            model.predict_frame(new, interval=wrong)


def test_an_interval_counts_groups_and_not_their_rows():
    rows, random = table(2000, 0), np.random.default_rng(0)
    rows["patient"] = np.arange(2000) // 80
    rows["y"] = formula(rows) + random.normal(size=25)[rows.patient] + random.normal(0, 0.05, 2000)
    with pytest.raises(automl.InputError, match="too few"):
        predictor_of(rows, formula, group="patient").predict_frame(rows, interval=0.99)
    assert len(predictor_of(rows, formula, drop=["patient"], split="random").predict_frame(rows, interval=0.99))


def test_one_validation_group_promises_no_interval():
    rows = table(900, 0).assign(patient=np.arange(900) % 3)
    with pytest.raises(automl.InputError, match="too few"):
        predictor_of(rows, formula, group="patient", folds=1).predict_frame(rows, interval=0.9)


def test_guidance_holds_no_cell_of_a_rare_value_or_of_a_heavy_row():
    rows = table(500, 0).assign(bonus=0.0, count=1.0)
    rows.loc[::40, "bonus"], rows.loc[[1, 2], "count"] = np.linspace(51_234, 98_765, 13), 500
    model = predictor_of(rows, formula, weight="count", split="random")
    knots = [knot for term in model.guidance.calibration.errors.terms for knot in term.knots]
    assert not np.isclose(np.array(knots)[:, None], rows.bonus[::40], atol=1, rtol=0).any()
    assert len(np.unique(values := model.guidance.profile.columns["a"].values)) == len(values)


def test_a_column_that_always_wandered_has_not_drifted_and_blanks_are_called_blanks():
    def wandering(seed):
        steps = np.random.default_rng([seed, 1]).normal(size=3099)
        return table(3000, seed).assign(b=np.convolve(steps, np.ones(100) / 10, "valid"), day=np.arange(3000))

    model = predictor_of(wandering(0), formula, time="day", drop=["day"])
    assert sum(model.drift(wandering(seed)).has_moved for seed in range(1, 21)) <= 2
    assert model.drift(wandering(1).assign(c=np.nan)).columns[0].change == "blank: 0% then, 100% now"


def test_the_plausible_labels_hold_the_true_one_as_often_as_asked(classifier):
    new = classes(10_000, 1)
    found = classifier.answer(new.to_dict("records"), interval=0.95).predictions
    assert np.mean([label in row["plausible"] for label, row in zip(new.y, found, strict=True)]) == pytest.approx(
        0.95, abs=0.012
    )
    doubtful = classifier.answer(new.to_dict("records"), interval=0.5, decide="cost=9").predictions
    assert all("no" in row["plausible"] for row in doubtful if row["probability_no"] > 0.5)
    assert {len(row["plausible"]) for row in found} == {1, 2}
    assert set(classifier.predict_frame(new, interval=0.95).plausible) == {"yes", "no", "yes | no", "no | yes"}


def exact_shapley(row, population):
    names = list(population.columns)

    def value(own):
        return formula(population.assign(**{name: row[name] for name in own})).mean()

    found = dict.fromkeys(names, 0.0)
    for name, size in itertools.product(names, range(len(names))):
        for others in itertools.combinations(set(names) - {name}, size):
            found[name] += (value([*others, name]) - value(others)) / len(names) / math.comb(len(names) - 1, size)
    return found


def effects_of(answer):
    places = [key.removeprefix("reason_") for key in answer if key.startswith("reason_")]
    return {answer[f"reason_{place}"].split(" = ")[0]: answer[f"effect_{place}"] for place in places}


def test_reasons_are_the_shapley_values_and_add_up(model):
    rows, population = table(5, 1).to_dict("records"), table(20_000, 2).drop(columns="y")
    answers = model.answer(rows, explain=9).predictions
    for row, answer in zip(rows, answers, strict=True):
        effects = effects_of(answer)
        assert effects == pytest.approx(exact_shapley(row, population), abs=0.08)
        assert sum(effects.values()) == pytest.approx(answer["prediction"] - model.usual[0])
        assert list(map(abs, effects.values())) == sorted(map(abs, effects.values()), reverse=True)
        assert model.answer(row, explain=9).predictions[0] == pytest.approx(answer)
    assert f"plan = {rows[0]['plan']}" in answers[0].values()
    assert model.usual[0] == pytest.approx(formula(population).mean(), abs=0.1)


def test_of_two_classes_the_effects_are_on_the_positive_one(classifier):
    answer = classifier.answer(classes(1, 3).iloc[0].to_dict(), explain=5).predictions[0]
    usual = classifier.usual[classifier.target.positive]
    assert sum(effects_of(answer).values()) == pytest.approx(answer["probability_yes"] - usual)


def test_drift_is_quiet_on_fresh_rows_and_names_a_planted_column_first(model):
    assert sum(model.drift(table(size, seed)).has_moved for seed in range(1, 21) for size in (40, 2000)) <= 2
    small = predictor_of(table(200, 0), formula, split="random")
    assert sum(small.drift(table(2000, seed)).has_moved for seed in range(1, 11)) <= 1
    new = table(1000, 1)
    for name, moved in (("c", new.assign(c=new.c + 0.25)), ("plan", table(1000, 1, (0.35, 0.45, 0.2)))):
        first, *others = model.drift(moved).columns
        assert (first.column, first.has_moved, any(other.has_moved for other in others)) == (name, True, False)
    found = model.drift(new.assign(a=new.a + 0.5, shop="calm"))
    assert ([shift.column for shift in found.columns[:2]], found.predictions.has_moved) == (["a", "shop"], True)
    assert found.columns[1].change.endswith("100% now")


def test_predict_mentions_only_the_moves_that_matter(model):
    notes, new = [], table(1000, 1, (0.2, 0.6, 0.2))
    dataclasses.replace(model, on_note=notes.append).predict(new.assign(shop="calm"))
    (note,) = notes
    assert "'plan' has moved" in note


def test_compare_calls_equally_good_models_equal_and_finds_a_worse_one(model):
    def bent(by):
        network = dataclasses.replace(model.network, formula=lambda rows: formula(rows) + by * rows["b"])
        return dataclasses.replace(model, network=network)

    verdicts = [automl.compare(bent(0.5), bent(-0.5), table(300, seed)).better for seed in range(1, 41)]
    assert verdicts.count(None) >= 36
    found = automl.compare(bent(1), model, table(1000, 1))
    assert (found.better, found.interval[0] < found.difference < found.interval[1] < 0) == ("second", True)


def test_models_of_different_things_are_not_compared(model, classifier):
    with pytest.raises(automl.InputError, match="predict the same"):
        automl.compare(model, classifier, table(50, 1))


def test_subgroups_get_scores_and_intervals_of_their_own(model):
    new = table(2000, 1)
    by_shop = model.evaluate(new, by="Shop").by
    for name, noise in (("calm", 0.5), ("wild", 2)):
        assert by_shop[name].interval[0] < noise < by_shop[name].interval[1]
    bands = model.evaluate(new.assign(age=np.append(np.arange(1999) % 100, np.nan)), by="age").by
    assert list(bands) == ["0 to 24", "25 to 49", "50 to 74", "75 to 99", "(blank)"]
    assert sum(each.rows for each in bands.values()) == 2000


def test_a_model_without_guidance_says_how_to_get_it_and_still_takes_a_cost(classifier):
    bare, new = dataclasses.replace(classifier, guidance=type(classifier.guidance)()), classes(50, 1)
    np.testing.assert_array_equal(bare.predict(new, decide="cost=4") == "yes", bare.predict_proba(new)[:, 1] >= 0.2)
    for options in ({"interval": 0.9}, {"explain": 1}, {"decide": "top=0.1"}):
        with pytest.raises(automl.InputError, match="Export it again"):
            bare.predict_frame(new, **options)
