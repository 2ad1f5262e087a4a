"""The outermost layer of every request."""

import logging
import time
from collections.abc import Callable

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import resolve

from observability.logs import context
from observability.metrics import histograms
from observability.urls import PROBES

log = logging.getLogger("observability.requests")


class WatchingMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        with context.serving(request) as request_id:
            response = _probe(request) if request.path_info in PROBES else self._timed(request)
        response["X-Request-ID"] = request_id
        return response

    def _timed(self, request: HttpRequest) -> HttpResponseBase:
        began = time.monotonic()
        response = self.get_response(request)
        seconds = time.monotonic() - began
        histograms.REQUESTS.observe(f"{response.status_code // 100}xx", seconds)
        log.info("Answered %d in %d ms.", response.status_code, seconds * 1000)
        return response


def _probe(request: HttpRequest) -> HttpResponseBase:
    """Probes come by address and over plain HTTP, which the next layers would refuse."""
    request.resolver_match = resolve(request.path_info, "observability.urls")
    response: HttpResponseBase = request.resolver_match.func(request)
    return response
