"""Who may ask: on loopback only those who name this machine, and with a token only those who have it."""

import hmac

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from automl.loopback import is_loopback

# They tell nothing of the model, and neither a probe nor a browser's address bar can send a token.
OPEN_PATHS = ("/", "/page.js", "/health", "/v2/health/live", "/v2/health/ready")


class Guard:
    def __init__(self, app: ASGIApp, token: str, checks_host: bool) -> None:
        self._app, self._token, self._checks_host = app, token.encode(errors="surrogateescape"), checks_host

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(scope) or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if self._checks_host and not is_loopback(headers.get("host", "")):
            return JSONResponse({"error": "Ask this server as localhost or 127.0.0.1."}, 403)
        if not self._token and not is_loopback(headers.get("origin", "localhost").rpartition("//")[2]):
            return JSONResponse({"error": "Pages of other sites may not ask this server."}, 403)
        if not self._token or scope["path"] in OPEN_PATHS:
            return None
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(token.strip().encode("latin-1"), self._token):
            return None
        error = "The token is missing or wrong. It is the server's AUTOML_TOKEN, sent as Authorization: Bearer TOKEN."
        return JSONResponse({"error": error}, 401, {"www-authenticate": "Bearer"})
