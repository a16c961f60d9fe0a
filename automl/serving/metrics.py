"""Prometheus figures. None has a label that a request chose."""

from collections.abc import Callable

import prometheus_client as prometheus

from automl.serving.served import Served

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics:
    def __init__(self, current: Callable[[], Served]) -> None:
        own = self._registry = prometheus.CollectorRegistry()
        self.requests = prometheus.Counter(
            "automl_requests", "Requests for predictions.", ["route", "status"], registry=own
        )
        self.seconds = prometheus.Histogram(
            "automl_request_seconds",
            "From a request's header to its answer.",
            ["route"],
            buckets=_SECONDS,
            registry=own,
        )
        self.rows = prometheus.Counter("automl_rows", "Rows that were answered.", registry=own)
        self.notes = prometheus.Counter("automl_notes", "Notes on rows that differ from training.", registry=own)
        since = prometheus.Gauge("automl_model_since_seconds", "When the model took over, in Unix time.", registry=own)
        since.set_function(lambda: current().since)
        prometheus.ProcessCollector(registry=own)

    def text(self) -> bytes:
        return prometheus.generate_latest(self._registry)
