"""The outermost layer of every request."""

import time
from collections.abc import Callable

from django.http import HttpRequest
from django.http.response import HttpResponseBase

from observability.metrics import histograms
from observability.urls import PROBES


class WatchingMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        # Probes come by address and over plain HTTP, which the next layers would refuse.
        if probe := PROBES.get(request.path_info):
            return probe(request)
        began = time.monotonic()
        response = self.get_response(request)
        histograms.REQUESTS.observe(f"{response.status_code // 100}xx", time.monotonic() - began)
        return response
