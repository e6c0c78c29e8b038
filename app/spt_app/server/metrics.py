"""What Prometheus is told. No label comes from a client, so their number stays as it is."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 1, 2, 5)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        requests = Counter("spt_requests", "Requests for a chunk.", ["outcome"], registry=registry)
        self.served, self.dropped, self.invalid, self.failed = map(
            requests.labels, ("served", "dropped", "invalid", "failed")
        )
        self.refusals = Counter("spt_refusals", "Turned away by the guard.", ["status"], registry=registry)
        self.clients = Gauge("spt_clients", "Robots on a WebSocket.", registry=registry)
        self.queue_s = Histogram(
            "spt_queue_seconds", "A request's wait for its batch.", registry=registry, buckets=_SECONDS
        )
        self.batch_s = Histogram("spt_batch_seconds", "Inference of a batch.", registry=registry, buckets=_SECONDS)
        self.batch_size = Histogram("spt_batch_size", "Requests in it.", registry=registry, buckets=(1, 2, 4, 8, 16))
