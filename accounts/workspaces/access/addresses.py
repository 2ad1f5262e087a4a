"""Where a request came from."""

from ipaddress import ip_address

from django.conf import settings
from django.http import HttpRequest


def client_address(request: HttpRequest) -> str | None:
    """Counted from the right of `X-Forwarded-For`: a client can write anything on its left."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")
    peer = request.META.get("REMOTE_ADDR", "")
    hops = [*forwarded, peer][::-1]
    for candidate in (*hops[settings.PROXY_COUNT :][:1], peer):
        try:
            return str(ip_address(candidate.strip()))
        except ValueError:
            continue
    return None
