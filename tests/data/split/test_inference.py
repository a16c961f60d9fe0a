"""The split that a study gets when the user names none."""

import uuid

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from automl.data.split.places import TEST, TRAIN_ONLY
from automl.errors import InputError
from tests.support import prepared

ROWS = 600
OWNERS = np.random.default_rng(0).integers(80, size=ROWS)
DAYS = np.random.default_rng(1).integers(500, size=ROWS)
DATES = pd.Timestamp("2022-01-01") + pd.to_timedelta(DAYS, "D")


def noise(effect=0, **columns):
    random = np.random.default_rng(2)
    frame = pd.DataFrame(random.normal(size=(ROWS, 3)).round(3), columns=["a", "b", "c"]).assign(**columns)
    return frame.assign(y=frame.a + effect + random.normal(size=ROWS))


def rule_of(frame, **options):
    return prepared(frame, target="y", **options).definition.split


def places_of_each(found, names):
    return pd.Series(found.split.places).groupby(np.asarray(names)).nunique().max()


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("customer_id", int),
        ("PatientNbr", int),
        ("subject#", float),
        ("Kundennummer", int),
        ("name", lambda n: f"Person {chr(65 + n % 26)}. {chr(65 + n // 26)}."),
        ("who", "P-{:03}".format),
        ("who", "user {}".format),
        ("who", "a{}@example.org".format),
        ("who", lambda n: str(uuid.uuid5(uuid.NAMESPACE_OID, str(n)))),
        ("USUBJID", "01-701-1{:03}".format),
        ("who", "+1 (415) 555-1{:03}".format),
        ("who", "10.2.5.{}".format),
        ("Patient Study No", int),
        ("who", lambda n: 40_000_001 + 7919 * n),
    ],
)
def test_a_repeated_entity_is_a_group_and_no_feature(name, spell):
    found = prepared(noise(**{name: list(map(spell, OWNERS.tolist()))}), target="y")
    assert (found.definition.split.group, found.definition.dropped) == (name, {name: "the group"})
    assert places_of_each(found, OWNERS) == 1
    assert "--categorical" in found.definition.split.reason


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("branch_id", lambda n: f"B{n % 12}"),
        ("job_title", lambda n: f"Clerk {chr(65 + n % 26)}"),
        ("postcode", lambda n: 10_115 + 7 * n),
        ("where", lambda n: f"N{n % 20} {n % 9}AB"),
        ("category_id", int),
        ("engine", lambda n: 799 + 25 * n),
        ("revenue", lambda n: 40_000_001 + 7919 * n),
        ("floors", int),
        ("customer_age", lambda n: 18 + n),
        ("income", lambda n: 1_000_000 + 500 * n),
    ],
)
def test_a_kind_of_thing_stays_a_feature(name, spell):
    found = prepared(noise(**{name: list(map(spell, OWNERS.tolist()))}), target="y").definition
    assert (found.split.group, found.dropped) == (None, {})


def test_options_keep_an_entity_as_a_feature_and_dropping_it_keeps_the_group():
    frame = noise(shop_id=OWNERS)
    for options in ({"split": "random"}, {"categorical": ["shop_id"]}):
        found = prepared(frame, target="y", **options).definition
        assert (found.split.group, found.dropped) == (None, {})
    assert rule_of(frame, drop=["shop_id"]).group == "shop_id"
    with pytest.raises(InputError, match="Choose one"):
        rule_of(frame, split="random", group="shop_id")


def test_of_two_groupings_the_one_that_flatters_least_is_taken():
    traits = np.random.default_rng(3).normal(size=(80, 2))[OWNERS]
    frame = noise(3 * traits[:, 0], product_id=DAYS % 60, user_id=OWNERS, age=traits[:, 1])
    found = prepared(frame, target="y").definition
    assert (found.split.group, set(found.dropped)) == ("user_id", {"product_id", "user_id"})


@pytest.mark.parametrize("drift", [0.5, 12])
def test_of_a_group_and_a_time_the_one_that_flatters_least_is_taken(drift):
    traits = np.random.default_rng(3).normal(size=(80, 2))[OWNERS]
    effect = 3 / (1 + drift) * traits[:, 0] + drift * (DAYS / 250) ** 2
    rule = rule_of(noise(effect, user_id=OWNERS, age=traits[:, 1], day=DATES))
    assert (rule.group, rule.time) == (("user_id", None) if drift < 1 else (None, "day"))


@pytest.mark.parametrize(
    "columns",
    [
        {"sold": DATES},
        {"sold": DATES, "year": DATES.year, "serial_month": DAYS // 30},
        {"sold": DATES.where(DAYS % 10 > 0)},
        {"timestamp": 1_650_000_000 + 86_400 * DAYS},
        {"week": DAYS // 7},
        {"sale_week": DAYS // 7},
        {"created": 1_650_000_000 + 86_400 * DAYS},
        {"dt": DATES.strftime("%Y%m%d").astype(int)},
        {"when": DATES.strftime("%G-W%V")},
        {"when": DATES.strftime("%b %Y")},
        {"when": DATES.to_period("Q").astype("str")},
        {"YrSold": 2010 + DAYS // 50},
    ],
)
def test_drifting_rows_are_split_by_time_in_any_order(columns):
    found = prepared(noise(DAYS / 150, **columns), target="y", folds=5)
    assert found.definition.split.time in columns
    places, known = found.split.places, pd.Series(next(iter(columns.values()))).notna().to_numpy()
    assert DAYS[known & (places == TRAIN_ONLY)].max() < DAYS[places == 0].min() < DAYS[places == TEST].min()
    assert len(found.all_rows.dataset.answers) == ROWS


def test_the_dates_of_the_cuts_are_kept():
    found = prepared(noise(DAYS / 150, sold=DATES), target="y")
    firsts = (DATES[found.split.places == place].min() for place in (0, TEST))
    assert found.definition.split.cuts == tuple(f"{first:%Y-%m-%d}" for first in firsts)


def test_an_idle_date_and_a_date_of_birth_keep_the_plain_split():
    assert rule_of(noise(sold=DATES)).time is None
    assert rule_of(noise(DAYS / 150, date_of_birth=DATES)).time is None


def test_separate_test_data_is_never_among_the_rows_of_the_refit():
    frame = noise(DAYS / 150, sold=DATES).sort_values("sold")
    found = prepared(frame[DAYS[frame.index] < 400], frame[DAYS[frame.index] >= 400], target="y", time="sold")
    np.testing.assert_array_equal(found.all_rows.dataset.answers, found.dataset.answers)


def test_copies_stay_on_one_side_whatever_their_id_and_spelling():
    originals = np.arange(ROWS) % 150
    frame = noise().iloc[originals].assign(row=[f"R{n}" for n in range(ROWS)], plan=["a", "b"] * 150 + ["A", "B"] * 150)
    found = prepared(frame, target="y")
    assert (found.definition.split.copies, places_of_each(found, originals)) == (450, 1)
    assert prepared(frame, target="y", split="random").test.repeated.mean() > 0.9


@pytest.mark.parametrize("columns", [4, 8, 11, 18])
def test_rows_that_coincide_by_nature_are_no_copies(columns):
    random = np.random.default_rng(0)
    ill = random.random(ROWS) < 0.3
    chances = np.where(ill, 0.8, 0.15)[:, None] if columns < 12 else 0.5
    frame = pd.DataFrame(np.where(random.random((ROWS, columns)) < chances, "yes", "no")).add_prefix("sign")
    found = prepared(frame.assign(y=ill), target="y")
    assert (found.definition.split.copies, found.test.repeated) == (0, None)


def test_rows_that_only_encode_alike_are_no_copies():
    remarks = [f"seen in room {number:04}" for number in range(ROWS)]
    found = prepared(pd.DataFrame({"remark": remarks, "floor": OWNERS % 3, "y": DAYS % 2}), target="y")
    assert (found.definition.split.copies, found.test.repeated) == (0, None)


def test_copies_of_an_image_stay_on_one_side():
    originals = np.arange(200) % 50
    pixels = np.random.default_rng(0).integers(256, size=(50, 4, 4), dtype=np.uint8)[originals]
    assert places_of_each(prepared((pixels, originals % 2)), originals) == 1


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(20, 200), st.floats(0, 0.9), st.sampled_from(["owner", "day", "rare"]))
def test_inference_refuses_nothing_that_a_random_split_takes(seed, rows, giant, answer):
    random = np.random.default_rng(seed)
    owners = np.where(random.random(rows) < giant, 0, random.integers(25, size=rows))
    days = random.integers(random.integers(2, 40), size=rows)
    answers = {"owner": owners % 7, "day": days * 3 // (days.max() + 1), "rare": owners == owners[0]}[answer]
    dates = pd.Timestamp("2022-01-01") + pd.to_timedelta(days, "D")
    frame = pd.DataFrame({"user_id": owners, "date": dates, "x": random.normal(size=rows), "y": answers})
    options = {"target": "y", "allow": ["user_id", "date"], "task": "classification"}
    try:
        prepared(frame, split="random", **options)
    except InputError:
        return
    assert len(prepared(frame, **options).test.answers) > 0


def test_plain_numbers_are_a_group_when_each_has_an_effect_of_its_own():
    effects = np.random.default_rng(3).normal(size=80)[OWNERS]
    assert rule_of(noise(2 * effects, cow=OWNERS)).group == "cow"
    assert rule_of(noise(3 * np.sin(OWNERS / 8), cow=OWNERS)).group is None


def test_an_entity_that_is_the_only_input_stays_one():
    frame = pd.DataFrame({"id": range(ROWS), "store_id": OWNERS, "same": 1, "y": DAYS / 7})
    assert "store_id" not in prepared(frame, target="y").definition.dropped


@pytest.mark.parametrize(
    "columns",
    [
        lambda random: {name: random.integers(1, 6, 300) for name in "abcdefg"},
        lambda random: {"a": random.normal(size=300), "b": random.integers(2, size=300)},
        lambda random: {
            name: random.integers(size, size=300) for name, size in zip("abcd", (60, 2, 4, 4), strict=True)
        },
    ],
)
def test_copies_of_coarse_rows_are_found_and_the_rows_alone_have_none(columns):
    random, originals = np.random.default_rng(0), np.arange(1200) % 300
    frame = pd.DataFrame(columns(random)).assign(y=random.choice(["a", "b"], 300))
    assert rule_of(frame).copies == 0
    assert places_of_each(prepared(frame.iloc[originals], target="y"), originals) == 1


def test_copies_may_differ_in_when_they_were_loaded():
    originals = np.arange(ROWS) % 300
    frame = noise().iloc[originals].assign(loaded_at=DATES, rec=np.random.default_rng(0).permutation(10**6)[:ROWS])
    assert places_of_each(prepared(frame, target="y"), originals) == 1


def test_a_few_copies_do_not_cancel_a_split_by_time():
    frame = noise(np.arange(ROWS) / 150, week=np.arange(ROWS))
    frame.loc[ROWS - 20 :, ["a", "b", "c"]] = frame.loc[:19, ["a", "b", "c"]].to_numpy()
    assert rule_of(frame).time == "week"
