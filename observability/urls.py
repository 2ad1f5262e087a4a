from django.urls import path

from observability import health
from observability.metrics.view import metrics

#: Answered by the first middleware, whatever the host name and the scheme.
PROBES = {"/healthz": health.healthz, "/readyz": health.readyz, "/metrics": metrics}

urlpatterns = [path(route.removeprefix("/"), view) for route, view in PROBES.items()]
