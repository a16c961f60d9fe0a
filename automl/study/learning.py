"""`--learn-from`: the parameters of an earlier study's best trials, and never their weights."""

from automl.errors import InputError
from automl.search.leaders import leaders_of
from automl.spec.definition import Definition
from automl.spec.recipe import Params
from automl.store.address import Address
from automl.store.catalogue import get_study
from automl.store.database import Database

_LEAST_TRIALS = 4


def learned_params(name: str, address: Address, learner: Definition) -> tuple[Params, ...]:
    """The members of its final model, the weightiest first, since they help one another. Then its best trials."""
    database = Database.open(address)
    try:
        teacher = get_study(database, name)
        latest = teacher.standing() or teacher.result()
        trials = teacher.trials()  # last, so that it has every member while the study runs
    finally:
        database.close()
    _check_alike(name, teacher.definition, learner)
    leaders = leaders_of(trials, teacher.definition, latest.blend if latest else None)
    if not leaders:
        raise InputError(f"No trial of {name!r} has completed, so it has nothing to teach. Leave out --learn-from.")
    return tuple(trial.params for place, (trial, weight) in enumerate(leaders) if weight or place < _LEAST_TRIALS)


def _check_alike(name: str, teacher: Definition, learner: Definition) -> None:
    if learner.settings.sampler == "grid":
        raise InputError("A grid visits only its cells. Leave out --learn-from.")
    if teacher.custom_build or learner.custom_build:
        raise InputError("The parameters of a custom build() mean nothing to another study. Leave out --learn-from.")
    if _networks(teacher) != _networks(learner):
        raise InputError(
            f"{name!r} has {_networks(teacher)}, and this study {_networks(learner)}. "
            "Name a study of the same kind in --learn-from."
        )


def _networks(definition: Definition) -> str:
    return f"{definition.model} networks on {definition.data.traits.noun}"
