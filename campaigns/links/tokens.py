"""A tracked link's address: which link, which delivery, and a signature over both."""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode

from django.conf import settings
from django.core.signing import b62_decode, b62_encode

from campaigns.links.models import Link

# Always as long, so that preflight measures the very message that is sent.
LENGTH = 26
_ID_BITS = 44
_SIGNATURE_BITS = 64


def address(link: Link, delivery_id: int, rest: str = "") -> str:
    """`rest` is what follows a personal link's `url`."""
    packed = urlsafe_b64encode(rest.encode()).decode().rstrip("=")
    token = _token(link, delivery_id, packed)
    return f"{settings.BASE_URL}/l/{packed}/{token}" if rest else f"{settings.BASE_URL}/l/{token}"


def _token(link: Link, delivery_id: int, packed: str) -> str:
    ids = (link.pk or 0) << _ID_BITS | delivery_id
    digest = hmac.digest(link.key.encode(), f"{ids}/{packed}".encode(), "sha256")
    signature = int.from_bytes(digest[: _SIGNATURE_BITS // 8])
    return b62_encode(ids << _SIGNATURE_BITS | signature).rjust(LENGTH, "0")


def verify(token: str, packed: str) -> tuple[Link, int, str] | None:
    """The link, the delivery's id and the whole address, if we made this token."""
    link_id, delivery_id = divmod(b62_decode(token) >> _SIGNATURE_BITS, 1 << _ID_BITS)
    link = Link.objects.select_related("campaign").filter(pk=link_id).first()
    if link is None or not hmac.compare_digest(token, _token(link, delivery_id, packed)):
        return None
    return link, delivery_id, link.url + urlsafe_b64decode(f"{packed}==").decode()
