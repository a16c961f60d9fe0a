"""The report: one HTML page that needs no network."""

import json
from pathlib import Path
from typing import Any

import jinja2
import plotly.offline

from automl.errors import InputError
from automl.report import facts, figures
from automl.search import defining
from automl.search.request import Request
from automl.search.summary import Summary
from automl.spec.choices import METRICS
from automl.spec.encoding import TableEncoding
from automl.spec.result import number
from automl.store.study import StoredStudy
from automl.writing import check_spares, write_whole

_COLUMNS_SHOWN = 15
_MEANINGS = {
    "accuracy": "the share of predictions that are right",
    "balanced_accuracy": "the share of each class that is found, averaged over the classes",
    "f1": "a balance of precision and recall",
    "precision": "the share of the calls for a class that are right",
    "recall": "the share of a class that is found",
    "roc_auc": "the chance that a row of a class is ranked above a row outside it",
    "log_loss": "how far the predicted probabilities are from what happened",
    "rmse": "the typical size of an error, with large errors counting more",
    "mae": "the average size of an error",
    "r2": "the share of the target's variation that is explained",
}


def write_report(request: Request, study: StoredStudy, path: Path, data_was_given: bool) -> list[str]:
    check_spares(path, study.database.address.path, request.run.data, request.run.test_data)
    summary, notes = Summary.of(study), []
    explained: dict[str, Any] = {}
    if summary.result:
        try:
            explained = _explained(request, study)
        except InputError as error:
            if data_was_given:
                raise
            notes.append(f"Left out what needs the data. {error}")
    write_whole(path, render(summary, explained))
    return notes


def render(study: Summary, explained: dict[str, Any]) -> str:
    definition, result, target = study.definition, study.result, study.definition.data.target
    makers = (figures.confusion, figures.by_threshold, figures.residuals, figures.curves, figures.progress)
    drawn = {
        make.__name__: make(study)
        for make in (*makers, figures.parameter_importance, figures.width_by_activation, figures.size)
    }
    if found := explained.get("influences"):
        drawn["influences"] = figures.bars(
            [each.column for each in found], [each.rise for each in found], "rise in error"
        )
        drawn["influences"].update_xaxes(tickformat=".0%")  # type: ignore[union-attr]
    environment = jinja2.Environment(loader=jinja2.PackageLoader("automl.report", "."), autoescape=True)
    environment.filters["number"] = number
    return environment.get_template("page.html").render(
        study=study,
        result=result,
        metric=definition.metric,
        meaning=_MEANINGS[definition.metric],
        better="Higher" if METRICS[definition.metric].maximize else "Lower",
        target=target,
        data=definition.data,
        facts=facts,
        per_class=facts.per_class(result.test, target) if result and target.classes else [],
        classes_shown=figures.CLASSES_SHOWN,
        figures={name: json.loads(figure.to_json()) for name, figure in drawn.items() if figure},
        explained=explained,
        plotly=plotly.offline.get_plotlyjs(),
    )


def _explained(request: Request, study: StoredStudy) -> dict[str, Any]:
    test, data = defining.load_data(request).test, study.definition.data
    from automl.report import explain  # it imports TensorFlow, which a report without the data does not need
    from automl.search.delivery import stored_predictor

    if isinstance(data.encoding, TableEncoding):
        return {"influences": explain.influences(stored_predictor(study), data.encoding, test)[:_COLUMNS_SHOWN]}
    return {"mistakes": explain.mistakes(stored_predictor(study), test) if data.target.classes else []}
