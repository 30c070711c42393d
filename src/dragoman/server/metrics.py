"""The Prometheus metrics of /metrics. No label holds anything that a client wrote."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from dragoman.server.workers import BatchKey

BUCKET_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120, 600)


class ServerMetrics:
    """One server's metrics. They have a registry of their own, so that a process can start a server twice."""

    def __init__(self) -> None:
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)  # Its figures leave out the workers.
        self.registry = registry
        self.in_flight = Gauge(
            "dragoman_requests_in_hand", "Requests accepted and not yet answered.", registry=registry
        )
        self.reserved = Gauge("dragoman_reserved_bytes", "Memory reserved by the requests in hand.", registry=registry)
        self._requests = Counter("dragoman_requests", "Requests answered.", ["route", "status"], registry=registry)
        self._seconds = Histogram(
            "dragoman_request_seconds",
            "The time of requests that succeeded.",
            ["route"],
            buckets=BUCKET_SECONDS,
            registry=registry,
        )
        self._batches = Counter("dragoman_batches", "Times that sentences joined an engine.", registry=registry)
        self._sentences = Counter("dragoman_sentences", "Sentences decoded, second tries included.", registry=registry)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        if status < 400:
            self._seconds.labels(route).observe(seconds)

    def count_batch(self, key: BatchKey, item_count: int) -> None:
        if key.method == "translate":
            self._batches.inc()
            self._sentences.inc(item_count)
