from django.urls import path

from observability import health
from observability.metrics.view import metrics

#: Answered by the first middleware, whatever the host name and the scheme.
PROBES = ("/healthz", "/readyz", "/metrics")

urlpatterns = [
    path("healthz", health.healthz),
    path("readyz", health.readyz),
    path("metrics", metrics),
]
