"""An endpoint's secrets, and the Standard Webhooks headers made with them."""

import base64
import secrets

from django.utils import timezone
from standardwebhooks import Webhook

from accounts.workspaces.rest import sealing
from accounts.workspaces.webhooks.models import Endpoint


def _purpose(endpoint: Endpoint) -> str:
    return f"webhook:{endpoint.workspace_id}:{endpoint.pk}"


def give_secret(endpoint: Endpoint) -> str:
    """Sets a new secret on a saved endpoint, for the caller to save."""
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    endpoint.sealed_secret = sealing.seal(secret.encode(), _purpose(endpoint))
    return secret


def is_readable(endpoint: Endpoint) -> bool:
    try:
        sealing.unseal(endpoint.sealed_secret, _purpose(endpoint))
    except sealing.Unreadable:
        return False
    return True


class Signer:
    """Signs with the current secret and, while a rotation overlaps, the old one too."""

    def __init__(self, endpoint: Endpoint) -> None:
        sealed = [endpoint.sealed_secret]
        until = endpoint.old_secret_until
        if endpoint.sealed_old_secret and until and timezone.now() < until:
            sealed.append(endpoint.sealed_old_secret)
        self._keys = [Webhook(sealing.unseal(each, _purpose(endpoint)).decode()) for each in sealed]

    def headers(self, message_id: str, body: str) -> dict[str, str]:
        now = timezone.now()
        return {
            "Content-Type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(key.sign(message_id, now, body) for key in self._keys),
        }
