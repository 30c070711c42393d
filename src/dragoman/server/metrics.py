"""The Prometheus metrics of /metrics. No label holds anything that a client wrote."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from dragoman.server.workers import BatchKey

SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120, 600)


class Metrics:
    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.in_flight = Gauge("dragoman_requests_in_hand", "Requests accepted and not yet answered.", registry=own)
        self.reserved = Gauge("dragoman_reserved_bytes", "Memory reserved by the requests in hand.", registry=own)
        self._requests = Counter("dragoman_requests", "Requests answered.", ["route", "status"], registry=own)
        self._seconds = Histogram(
            "dragoman_request_seconds", "The time of requests that succeeded.", ["route"], buckets=SECONDS, registry=own
        )
        self._batches = Counter("dragoman_batches", "Times that sentences joined an engine.", registry=own)
        self._sentences = Counter("dragoman_sentences", "Sentences decoded, second tries included.", registry=own)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        if status < 400:
            self._seconds.labels(route).observe(seconds)

    def count_batch(self, key: BatchKey, items: int) -> None:
        if key.method == "translate":
            self._batches.inc()
            self._sentences.inc(items)
