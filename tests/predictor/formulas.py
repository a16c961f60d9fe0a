"""Predictors whose network is a known formula of the columns, so that nothing trains."""

import dataclasses

import numpy as np

from automl.data.bags.rows import dense_of
from automl.data.inputs.encode import decoded
from automl.predictor.guidance.fit import guidance_of
from automl.predictor.predictor import Predictor
from automl.spec.definition import DataDefinition
from automl.spec.layout import Layout
from tests.support import prepared


@dataclasses.dataclass
class Formula:
    """It gives the number, or the positive class's logit."""

    data: DataDefinition
    formula: object

    def outputs(self, encoded):
        encoding, target, dense, columns = self.data.encoding, self.data.target, dense_of(encoded), {}
        for column, slots in zip(encoding.columns, Layout.of(encoding).slots.values(), strict=True):
            if column.levels:
                columns[column.name] = np.array(["", *column.levels])[dense[:, slots.codes[0]].astype(int)]
            else:
                columns[column.name] = decoded(encoding, column, dense[:, slots.numbers[0]].astype(float))
        values = np.asarray(self.formula(columns), float)[:, None]
        return values * np.eye(2)[target.positive] if target.classes else (values - target.mean) / target.spread


def predictor_of(table, formula, **settings):
    found = prepared(table, **{"target": "y", "allow": list(table.columns.drop("y")), **settings})
    data, dataset = found.definition, found.dataset
    metric = "log_loss" if data.target.classes else "rmse"
    predictor = Predictor(data.encoding, data.target, metric, Formula(data, formula), None, data.provenance(False))
    guidance = guidance_of(dataset, data, predictor.predict_encoded(dataset.inputs[dataset.validated]))
    return dataclasses.replace(predictor, guidance=guidance, on_note=lambda note: None)
