"""Prometheus metrics. No label holds anything that a caller chose, so their number is bounded."""

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from starlette.responses import Response

_SECONDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5, 30)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.decisions = Counter(
            "moot_decisions", "Decisions given.", ["route", "verdict"], registry=registry
        )
        self.requests = Counter(
            "moot_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "moot_request_seconds",
            "Time to answer.",
            ["route"],
            registry=registry,
            buckets=_SECONDS,
        )

    def response(self) -> Response:
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)
