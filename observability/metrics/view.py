"""`/metrics`, and who may read it."""

from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from observability.metrics import scrape

_LOOPBACK = {"127.0.0.1", "::1", "[::1]", "localhost"}
_OF_A_PROXY = ("Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")


@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    if _has_token(request) or (settings.SANDBOX_PORT and _is_from_this_machine(request)):
        return HttpResponse(scrape.text(), content_type="text/plain; version=0.0.4; charset=utf-8")
    return HttpResponse(
        "Set PREGON_METRICS_TOKEN, and send it as `Authorization: Bearer TOKEN`.\n",
        content_type="text/plain",
        status=401,
        headers={"WWW-Authenticate": "Bearer"},
    )


def _has_token(request: HttpRequest) -> bool:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    token = settings.METRICS_TOKEN
    return bool(token) and scheme.lower() == "bearer" and constant_time_compare(given, token)


def _is_from_this_machine(request: HttpRequest) -> bool:
    """A proxy on this machine also connects from loopback, so any sign of one counts against."""
    if settings.PROXY_COUNT or any(name in request.headers for name in _OF_A_PROXY):
        return False
    return {
        request.META.get("REMOTE_ADDR"),
        split_domain_port(request.headers.get("Host", "localhost"))[0],
        urlsplit(settings.BASE_URL).hostname,
    } <= _LOOPBACK
