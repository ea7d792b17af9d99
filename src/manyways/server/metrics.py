"""What Prometheus reads. No label takes its value from a client, so their number is bounded."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "manyways_requests", "Requests answered", ["route", "status"], registry=registry
        )
        self.request_seconds = Histogram(
            "manyways_request_seconds",
            "Time to answer",
            ["route"],
            buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
            registry=registry,
        )
        self.characters = Counter(
            "manyways_characters", "Source characters translated", ["pair"], registry=registry
        )
        self.warned_texts = Counter(
            "manyways_warned_texts", "Translations with a warning", ["pair"], registry=registry
        )
        self.batch_texts = Histogram(
            "manyways_batch_texts",
            "Sentences in a batch",
            buckets=(1, 2, 4, 8, 16, 32, 64, 128),
            registry=registry,
        )
        self.queued_characters = Gauge(
            "manyways_queued_characters", "Work accepted and not yet answered", registry=registry
        )
