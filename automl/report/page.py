"""The report: one HTML page that needs no network."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import plotly.offline

from automl.errors import InputError
from automl.report import facts, plain
from automl.report.columns import column_rows
from automl.report.figures import model, search
from automl.report.figures.style import COLOURS
from automl.scoring.metrics import metric_named
from automl.spec.result import number
from automl.store.catalogue import data_paths
from automl.store.study import StoredStudy
from automl.study.asking.request import Request
from automl.study.loading import load_with_originals
from automl.study.summary import Summary
from automl.writing import check_spares, whole_file

if TYPE_CHECKING:
    from automl.report.explained.explain import Explained


def write_report(request: Request, study: StoredStudy, path: Path, data_was_given: bool) -> list[str]:
    check_spares(path, *data_paths(study.database), request.run.data, request.run.test_data)
    summary, notes = Summary.of(study), []
    explained = None
    if summary.result:
        try:
            explained = _explained(request, study)
        except InputError as error:
            if data_was_given:
                raise
            notes.append(f"Left out what needs the data. {error}")
    with whole_file(path) as file:
        file.write(render(summary, explained))
    return notes


def render(study: Summary, explained: Explained | None) -> str:
    definition, result, target = study.definition, study.result, study.definition.data.target
    makers = (
        *(model.by_threshold, model.found, model.reliability, model.residuals, model.curves),
        *(search.progress, search.gains, search.width_by_activation, search.size),
    )
    drawn = {make.__name__: make(study) for make in makers}
    for index, curve in enumerate(explained.curves if explained else (), 1):
        if not curve.column.levels:
            drawn[f"effect-{index}"] = model.effect(curve, bool(target.classes))
    environment = jinja2.Environment(loader=jinja2.PackageLoader("automl.report", "."), autoescape=True)
    environment.filters["number"] = number
    return environment.get_template("page.html").render(
        study=study,
        result=result,
        metric=definition.metric,
        meaning=metric_named(definition.metric).meaning,
        better="Higher" if metric_named(definition.metric).maximize else "Lower",
        target=target,
        data=definition.data,
        facts=facts,
        columns=column_rows(definition.data),
        per_class=facts.per_class(result.test, target) if result and target.classes else [],
        classes_shown=facts.CLASSES_SHOWN,
        plain=plain,
        zip=zip,
        colours=COLOURS,
        importances=list(search.parameter_importance(study).items())[:12],
        figures={name: json.loads(figure.to_json()) for name, figure in drawn.items() if figure},
        explained=explained,
        plotly=plotly.offline.get_plotlyjs(),
    )


def _explained(request: Request, study: StoredStudy) -> Explained:
    prepared = load_with_originals(request)
    from automl.final.models import scored_predictor  # TensorFlow, which a report without the data does not need
    from automl.report.explained.explain import explain

    return explain(scored_predictor(study), prepared)
