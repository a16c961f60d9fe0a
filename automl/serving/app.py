"""The routes. Each request reads the present model once, and is answered on a thread."""

import asyncio
import json
import time
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from automl.errors import BadCell, InputError, some
from automl.machine import usable_cores
from automl.serving import limits, metrics, protocol
from automl.serving.predict import Reply, predict
from automl.serving.schema import openapi
from automl.serving.served import Served

_PAGE_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
    "img-src data:; form-action 'none'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
}

Endpoint = Callable[[Request], Awaitable[Response]]


def application(current: Callable[[], Served], on_note: Callable[[str], None], has_token: bool) -> Starlette:
    figures = metrics.Metrics(current)
    threads = ThreadPoolExecutor(2 + usable_cores())  # so that a few long requests do not hold up the short ones

    def named(request: Request) -> Served:
        served = current()
        if (name := request.path_params.get("name", served.name)) != served.name:
            raise HTTPException(404, f"There is no model {some([name])}. This server has {served.name!r}.")
        return served

    def predicting(route: str, work: Callable[[Served, bytes, Request], Reply]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            began = time.perf_counter()
            try:
                served, content = named(request), await _body(request)
                reply = await asyncio.wrap_future(threads.submit(work, served, content, request))
                figures.rows.inc(reply.rows)
                figures.notes.inc(reply.notes)
                response = Response(reply.content, headers=reply.headers)
            except Exception as error:
                response = _refusal(error) or _failure(error, on_note)
            figures.requests.labels(route, response.status_code).inc()
            figures.seconds.labels(route).observe(time.perf_counter() - began)
            return response

        return endpoint

    def showing(document: Callable[[Served], object]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            return _json(document(named(request)))

        return endpoint

    async def show_figures(request: Request) -> Response:
        return Response(figures.text(), media_type=metrics.CONTENT_TYPE)

    async def refuse(request: Request, error: Exception) -> Response:
        return _refusal(error) or _failure(error, on_note)

    routes = [
        Route("/predict", predicting("predict", _predict), methods=["POST"]),
        Route("/v2/models/{name:path}/infer", predicting("infer", _infer), methods=["POST"]),
        Route("/v2/models/{name:path}/ready", showing(lambda served: {"name": served.name, "ready": True})),
        Route("/v2/models/{name:path}", showing(protocol.model_metadata)),
        Route("/v2/health/live", showing(lambda served: {"live": True})),
        Route("/v2/health/ready", showing(lambda served: {"ready": True})),
        Route("/v2", showing(lambda served: protocol.server_metadata())),
        Route("/health", showing(lambda served: {"ready": True})),
        Route("/openapi.json", showing(lambda served: openapi(served, has_token))),
        Route("/metrics", show_figures),
        Route("/", _file("page.html", "text/html")),
        Route("/page.js", _file("page.js", "text/javascript")),
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: refuse})
    app.router.redirect_slashes = False
    return app


def _predict(served: Served, content: bytes, request: Request) -> Reply:
    return predict(served, content, request.headers.get("content-type", ""), request.query_params)


def _infer(served: Served, content: bytes, request: Request) -> Reply:
    return protocol.infer(served, content, request.headers.get(protocol.JSON_LENGTH))


async def _body(request: Request) -> bytes:
    if request.headers.get("content-encoding", "identity") != "identity":
        raise HTTPException(415, "The body is compressed. Send it as it is.")
    limits.BYTES.check(int(request.headers.get("content-length", 0)))
    content = bytearray()
    async for part in request.stream():
        content += part
        limits.BYTES.check(len(content))
    return bytes(content)


def _file(name: str, media_type: str) -> Endpoint:
    content = files(__package__).joinpath(name).read_bytes()

    async def endpoint(request: Request) -> Response:
        return Response(content, headers=_PAGE_HEADERS, media_type=media_type)

    return endpoint


def _refusal(error: Exception) -> Response | None:
    """Where the request is at fault."""
    match error:
        case HTTPException():
            response = _json({"error": error.detail}, error.status_code)
            response.headers.update(error.headers or {})
            return response
        case BadCell():
            return _json({"error": str(error), "row": error.row, "column": error.column}, 422)
        case InputError():
            return _json({"error": str(error)}, 422)
        case RecursionError():
            return _json({"error": "The body is nested too deeply."}, 400)
        case ClientDisconnect():
            return _json({"error": "The body ends early."}, 400)
    return None


def _failure(error: Exception, on_note: Callable[[str], None]) -> Response:
    """The error's own message is left out, since it could quote a row."""
    on_note(f"A request failed with {type(error).__name__}:\n{''.join(traceback.format_tb(error.__traceback__))}")
    return _json({"error": "The server failed. Its log says where."}, 500)


def _json(document: object, status: int = 200) -> Response:
    return Response(json.dumps(document), status, media_type="application/json")
