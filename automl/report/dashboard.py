"""optuna-dashboard on loopback, read-only, with our models, result note and figures."""

import logging
from collections.abc import Callable, Iterable
from typing import Any

import bottle
import optuna_dashboard
import waitress

from automl.errors import InputError
from automl.loopback import is_loopback
from automl.report import facts, figures
from automl.search.mirror import scratch_study
from automl.spec.result import number
from automl.store import catalogue
from automl.store.artifacts import ArtifactStore
from automl.store.database import Database
from automl.store.study import StoredStudy
from automl.study.summary import Summary

Wsgi = Callable[[dict[str, Any], Any], Iterable[bytes]]

_FIGURES = {
    "Confusion matrix, on test rows": figures.confusion,
    "Residuals, on test rows": figures.residuals,
    "Precision and recall by threshold": figures.by_threshold,
    "Training of the leading member": figures.curves,
    "The final model against time": figures.gains,
    "Score against width, by activation": figures.width_by_activation,
    "Score against size": figures.size,
}


def create_server(database: Database, port: int) -> Any:
    if not catalogue.list_studies(database):
        raise InputError(f"{database.address} has no studies yet. Start one with automl optimize.")
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    app = optuna_dashboard.wsgi(_with_results(database), artifact_store=ArtifactStore(database))
    try:
        return waitress.create_server(_guarded(app), host="127.0.0.1", port=port, max_request_body_size=2**16)
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None


def _guarded(app: Wsgi) -> Wsgi:
    """The stock app has no login, so no other site may reach it through the user's browser."""

    def guarded(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if not is_loopback(environ.get("HTTP_HOST", "")):
            status, reason = "403 Forbidden", b'{"reason": "Open this dashboard as localhost or 127.0.0.1."}'
        elif environ["REQUEST_METHOD"] not in ("GET", "HEAD"):
            status, reason = "405 Method Not Allowed", b'{"reason": "This dashboard is read-only."}'
        else:

            def start(status: str, headers: list[tuple[str, str]], *rest: Any) -> Any:
                kept = [header for header in headers if not header[0].lower().startswith("access-control-")]
                return start_response(status, [*kept, ("Cross-Origin-Resource-Policy", "same-origin")], *rest)

            return app(environ, start)
        start_response(status, [("Content-Type", "application/json")])
        return [reason]

    return guarded


def _with_results(database: Database) -> Any:
    """Optuna's storage, where each of our studies also seems to have a note and figures.

    They are made when asked for, so they are never out of date and nothing is written.
    """
    storage: Any = database.storage
    stored_studies = storage.get_all_studies
    made: dict[str, tuple[object, dict[str, Any]]] = {}
    ours: dict[str, StoredStudy] = {}

    def additions(name: str) -> dict[str, Any]:
        try:
            study = catalogue.get_study(database, name)
        except InputError:  # another program's
            return {}
        summary = Summary.of(ours.setdefault(study.key, study))
        state = summary.counts["complete"], summary.result, summary.baselines
        if study.key not in made or made[study.key][0] != state:
            made[study.key] = state, _note_and_figures(summary)
        return made[study.key][1]

    def all_studies() -> list[Any]:
        studies = stored_studies()
        for study in studies:
            if bottle.request.path == f"/api/studies/{study._study_id}":  # only the one on the screen
                study.system_attrs = additions(study.study_name) | study.system_attrs  # the user's own note wins
        return studies

    storage.get_all_studies = all_studies
    return storage


def _note_and_figures(summary: Summary) -> dict[str, Any]:
    scratch, metric = scratch_study("minimize"), summary.definition.metric
    lines = [" ".join(facts.data_sentences(summary.definition))]
    if summary.result:
        others = "; ".join(f"{name} {number(value)}" for name, value in facts.comparison(summary))
        lines = [f"Test {facts.score_phrase(summary.result.test, metric)}", facts.model_sentence(summary), *lines]
        if summary.baselines:
            lines.append(f"On the same test rows: {others}.")
    lines += [*summary.remarks(), *summary.definition.data.notes]
    optuna_dashboard.save_note(scratch, "\n\n".join(map(facts.markdown, lines)))
    for title, make in _FIGURES.items():
        if figure := make(summary):
            margins = {"t": 90, "l": 70, "r": 40, "b": 60}
            figure.update_layout(
                title={"text": title, "y": 0.95}, margin=margins, height=max(450, figure.layout.height)
            )
            optuna_dashboard.save_plotly_graph_object(scratch, figure, graph_object_id=make.__name__)
    return scratch._storage.get_study_system_attrs(scratch._study_id)
