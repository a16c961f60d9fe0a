"""A real `automl serve`, and a way to ask it."""

import contextlib
import re

import requests

from tests.support import LIGHT, started, wait_for


class Client:
    def __init__(self, process, port):
        self.process, self.port, self.url = process, port, f"http://127.0.0.1:{port}"
        self.session = requests.Session()
        self.session.trust_env = False

    def ask(self, path, **request):
        """A request with a body is a POST."""
        method = "POST" if {"json", "data"} & set(request) else "GET"
        return self.session.request(method, self.url + path, timeout=100, **request)

    def predict(self, rows, **options):
        response = self.ask("/predict", json={"rows": rows}, params=options)
        assert response.status_code == 200, response.text
        return response.json()


@contextlib.contextmanager
def answering(folder, *words, env=None, command=LIGHT):
    with started(folder, "serve", "--port", 0, *words, env=env, command=command) as process:
        wait_for(lambda: "Ctrl-C" in process.output() or process.poll() is not None)
        assert process.poll() is None, process.output()
        yield Client(process, int(re.search(r":(\d+)/", process.output())[1]))
