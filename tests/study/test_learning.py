"""`--learn-from`, and the recipes that a study stores."""

import pytest

import automl
from automl.errors import InputError
from automl.search import defaults
from automl.store.records import Origin, Source, origin_of
from tests import churn
from tests.support import customers, defined, run, shown


def test_a_study_tries_the_members_of_an_earlier_one_first_and_needs_it_no_more(churn_folder, tmp_path):
    own = f"sqlite:///{tmp_path}/own.db"
    run(churn_folder, "copy", "--study", churn.NAME, "--to", own)
    teacher = automl.open_study(churn.NAME, own)
    members = sorted(shown(tmp_path, churn.NAME, "--storage", own)["model"]["members"], key=lambda m: -m["weight"])
    taught = [teacher.study.trials[member["trial"]].params for member in members]

    options = {"target": "churn", "storage": own, "learn_from": churn.NAME, "folds": 2, "workers": 1}
    first = automl.optimize("next", churn.table(300, 5), trials=1, **options).study.trials[0]
    assert origin_of(first) == Origin(Source.LEARNED, 1)
    assert first.params.items() <= taught[0].items()  # fewer rows leave no whole number as a category

    customers().to_csv(tmp_path / "rows.csv", index=False)
    words = "--data", "rows.csv", "--target", "churn", "--storage", own, "--learn-from", churn.NAME, "--dry-run"
    assert f"trials of {churn.NAME!r}." in run(tmp_path, "optimize", "--study", "told", *words).stdout

    with pytest.raises(InputError, match="dense networks on rows, and this study dense networks on images"):
        defined("digits", storage=own, learn_from=churn.NAME)
    with pytest.raises(InputError, match="A grid visits only its cells"):
        defined("grid", customers(), sampler="grid", space={"depth": [1, 2]}, **options)
    run(tmp_path, "delete", "--study", churn.NAME, "--storage", own, "--yes")
    assert len(automl.optimize("next", churn.table(300, 5), trials=1, **options).study.trials) == 1
    assert not defined("next", customers(), name="afresh", storage=own).learned
    with pytest.raises(InputError, match=r"--learn-from: .* has no study"):
        defined("other", customers(), **options)


def test_a_study_keeps_the_recipes_that_it_began_with(monkeypatch):
    definition = defined("s", customers(), target="churn")
    stored, before = type(definition).model_validate_json(definition.model_dump_json()), defaults.recipes_of(definition)
    monkeypatch.setattr(defaults, "recipes", lambda data, model: [])
    assert defaults.recipes_of(stored) == before
    assert len(before) > 4
