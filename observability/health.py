"""Probes for a load balancer or supervisor."""

from django.db import connection
from django.http import HttpRequest, JsonResponse

from accounts.workspaces import shared_redis
from accounts.workspaces.jobs import OUTAGES


def healthz(request: HttpRequest) -> JsonResponse:
    """The process answers."""
    return JsonResponse({"status": "ok"})


def readyz(request: HttpRequest) -> JsonResponse:
    """It can reach PostgreSQL and Redis."""
    found = {}
    for name, probe in {"database": connection.ensure_connection, "redis": _ping}.items():
        try:
            probe()
            found[name] = "ok"
        except OUTAGES:
            found[name] = "unreachable"
    return JsonResponse(found, status=200 if set(found.values()) == {"ok"} else 503)


def _ping() -> None:
    shared_redis.client().ping()
