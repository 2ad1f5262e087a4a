"""How long things took, over all processes."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import inf

from prometheus_client.core import HistogramMetricFamily
from prometheus_client.utils import floatToGoString

from accounts.roles import Role
from accounts.workspaces.queues import Queue
from observability.metrics import totals

_BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, inf)
_BUCKETS = [floatToGoString(bound) for bound in _BOUNDS]  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class Histogram:
    name: str
    meaning: str
    label: str
    values: Sequence[str]

    def observe(self, value: str, seconds: float) -> None:
        bucket = _BUCKETS[bisect_left(_BOUNDS, seconds)]
        series = (self.name, str(value))
        totals.add({(*series, bucket): 1.0, (*series, "sum"): max(seconds, 0.0)})

    def family(self, stored: Mapping[totals.Key, float]) -> HistogramMetricFamily:
        family = HistogramMetricFamily(self.name, self.meaning, labels=[self.label])
        for value in map(str, self.values):
            counts = accumulate(stored[self.name, value, bucket] for bucket in _BUCKETS)
            buckets = list(zip(_BUCKETS, counts, strict=True))
            family.add_metric([value], buckets, stored[self.name, value, "sum"])
        return family


QUEUE_LATENCY = Histogram(
    "pregon_queue_latency_seconds", "How long jobs waited in their queue.", "queue", list(Queue)
)
LEASE_WAIT = Histogram(
    "pregon_lease_wait_seconds", "How long it took to get an account's lease.", "role", list(Role)
)
REQUESTS = Histogram(
    "pregon_http_request_seconds",
    "How long the web processes took to answer, probes aside.",
    "status",
    ["2xx", "3xx", "4xx", "5xx"],
)
ALL = (QUEUE_LATENCY, LEASE_WAIT, REQUESTS)
