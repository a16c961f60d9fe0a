"""Stored studies whose trials are made up, so that nothing trains."""

from optuna.distributions import IntDistribution
from optuna.trial import TrialState

from automl.spec.definition import Definition, LastRun
from automl.spec.result import Blend, Member, Result, Scores
from automl.spec.settings import Budget, Settings
from automl.store import catalogue
from automl.store.address import parse_address
from automl.store.database import Database
from automl.store.records import Record
from automl.store.work.leases import Model, Proposal, claim
from tests.support import customers, prepared

DEFINITION = Definition(
    settings=Settings(),
    data=prepared(customers(), target="churn").definition,
    metric="log_loss",
    model="dense",
    space={},
)


def create(url, name="s", definition=DEFINITION):
    return catalogue.create_study(
        Database.open(parse_address(url), create=True), name, definition, {"split": b"split"}, LastRun(budget=Budget())
    )


def proposal(value):
    return Proposal({"depth": value}, {"depth": IntDistribution(0, 10**6)}, Record())


def complete(presence, loss, parameters=100):
    lease = claim(presence, None, proposal(len(trials := presence.study.trials())), len(trials))
    model = Model(loss, parameters, b"model", b"validation")
    lease.finish(TrialState.COMPLETE, loss, Record(architecture="8 relu"), model)


def blend_of(trial, log_loss):
    return Blend(members=(Member(trial=trial, weight=1),), validation={"log_loss": log_loss})


def result_of(trial, complete_trials):
    scores = Scores(rows=1, metrics={}, interval=None, baseline=None)
    return Result(
        complete_trials=complete_trials,
        blend=blend_of(trial, 1.0),
        parameters=1,
        test=scores,
    )


def change(study, statement):
    study.write(lambda connection: connection.execute(statement))
