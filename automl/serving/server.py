"""Listen, answer until a signal comes, and then finish the requests under way."""

import ipaddress
import os
import socket
from collections.abc import Callable

import uvicorn

from automl.errors import InputError
from automl.predictor.predictor import Predictor
from automl.serving.app import application
from automl.serving.guard import Guard
from automl.serving.served import Served

_STOPPING_SECONDS = 30
_IDLE_SECONDS = 75  # longer than a load balancer keeps a connection, so that none closes under a request


class Server:
    """It takes its address at once, so that a wrong one is refused before a model is loaded."""

    def __init__(self, host: str, port: int, on_note: Callable[[str], None]) -> None:
        self._token, self._on_note = os.environ.get("AUTOML_TOKEN", "").strip(), on_note
        self._served: Served | None = None
        try:
            family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first
            self._is_loopback = ipaddress.ip_address(address[0]).is_loopback
            if not self._is_loopback and not self._token:
                raise InputError(
                    f"Other machines could reach {host}. Set AUTOML_TOKEN to a long secret, which clients then send "
                    "as a bearer token."
                )
            self._socket = socket.create_server(address, family=family, backlog=2048)
        except (OSError, UnicodeError, OverflowError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"Cannot listen on port {port} of {host!r}: {cause}. Check --host and --port.") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else each answer waits 40 ms

    def use(self, name: str, predictor: Predictor) -> None:
        """From the next request on. Those under way keep the model that they began with."""
        is_first, self._served = self._served is None, Served(name, predictor)
        if not is_first:
            self._on_note(f"A newer model of {name!r} has taken over.")

    def run(self) -> None:
        app = Guard(application(self._current, self._on_note, bool(self._token)), self._token, self._is_loopback)
        config = uvicorn.Config(
            app,
            http="httptools",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=_STOPPING_SECONDS,
        )
        host, port = self._socket.getsockname()[:2]
        place = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        self._on_note(f"Serving {self._current().name!r} at http://{place}/ until you press Ctrl-C.")
        uvicorn.Server(config).run([self._socket])

    def close(self) -> None:
        self._socket.close()

    def _current(self) -> Served:
        assert self._served
        return self._served
