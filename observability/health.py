"""Probes for a load balancer or supervisor."""

from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from observability import servers


@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """The process answers."""
    return JsonResponse({"status": "ok"})


@never_cache
def readyz(request: HttpRequest) -> JsonResponse:
    """It can reach PostgreSQL and Redis. Workers are not needed: what it accepts waits for them."""
    up = servers.reachable()
    found = {name: "ok" if answers else "unreachable" for name, answers in up.items()}
    return JsonResponse(found, status=200 if all(up.values()) else 503)
