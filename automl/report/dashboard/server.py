"""The stock application, behind a guard and with a strip that gives the result."""

import json
import logging
from collections.abc import Callable, Iterable
from importlib.resources import files
from typing import Any

import bottle
import optuna_dashboard
import waitress

from automl.errors import InputError
from automl.loopback import is_loopback
from automl.report.dashboard.additions import Additions, Downloads
from automl.store import catalogue
from automl.store.database import Database

Wsgi = Callable[[dict[str, Any], Any], Iterable[bytes]]

_POLICY = "Content-Security-Policy"
_READ_ONLY = "This dashboard is read-only. To change a study, use automl stop, copy or delete."


def create_server(database: Database, port: int) -> Any:
    if not catalogue.list_studies(database):
        raise InputError(f"{database.address} has no studies yet. Start one with automl optimize.")
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    additions = Additions(database)
    app = optuna_dashboard.wsgi(additions.storage(), artifact_store=Downloads(database, additions))
    _add_strip(app, additions)
    try:
        return waitress.create_server(_guarded(app), host="127.0.0.1", port=port, max_request_body_size=2**16)
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None


def _add_strip(app: bottle.Bottle, additions: Additions) -> None:
    script = files(__package__).joinpath("strip.js").read_text()
    page = files(optuna_dashboard).joinpath("index.html").read_text()
    page = page.replace("</head>", '<script defer src="/automl/strip.js"></script></head>')

    def with_script(route: Callable[..., Any]) -> Callable[..., Any]:
        """The stock page's own policy stays in force."""
        if route.__name__ != "dashboard":
            return route
        return lambda: bottle.HTTPResponse(page, headers={_POLICY: route().headers[_POLICY]})

    app.install(with_script)
    app.get("/automl/strip.js")(lambda: bottle.HTTPResponse(script, content_type="text/javascript"))
    app.get("/automl/<study_id:int>")(lambda study_id: {"result": additions.headline(study_id), "rule": _READ_ONLY})


def _guarded(app: Wsgi) -> Wsgi:
    """The stock app has no login, so no other site may reach it through the user's browser."""

    def guarded(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if not is_loopback(environ.get("HTTP_HOST", "")):
            status, reason = "403 Forbidden", "Open this dashboard as localhost or 127.0.0.1."
        elif environ["REQUEST_METHOD"] not in ("GET", "HEAD"):
            status, reason = "405 Method Not Allowed", _READ_ONLY
        else:

            def start(status: str, headers: list[tuple[str, str]], *rest: Any) -> Any:
                kept = [header for header in headers if not header[0].lower().startswith("access-control-")]
                return start_response(status, [*kept, ("Cross-Origin-Resource-Policy", "same-origin")], *rest)

            return app(environ, start)
        start_response(status, [("Content-Type", "application/json")])
        return [json.dumps({"reason": reason}).encode()]

    return guarded
