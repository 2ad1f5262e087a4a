"""Keeps two-factor login useless to someone who reads the database.

An app's secret is encrypted. A recovery code is kept as a hash keyed by that secret, so a new vault
key has only the secret to encrypt again.
"""

import base64
import hmac
import logging
import secrets

from django.db import transaction
from django_otp.plugins.otp_static.models import StaticToken

from accounts.workspaces.access import app_secrets
from accounts.workspaces.models import Authenticator, User

log = logging.getLogger(__name__)

_SECRET_BYTES = 20
# As many as fit django-otp's column in base 64.
_DIGEST_BYTES = 12


def create(user: User) -> Authenticator:
    sealed = app_secrets.seal(secrets.token_bytes(_SECRET_BYTES), user.pk)
    app = Authenticator(user_id=user.pk, name="app", confirmed=False, key=sealed)
    app.save()
    return app


def digest(app: Authenticator, recovery_code: str) -> str:
    keyed = hmac.digest(app.bin_key, f"recovery:{recovery_code}".encode(), "sha256")
    return base64.b64encode(keyed[:_DIGEST_BYTES]).decode()


@transaction.atomic
def reseal(app_id: int) -> None:
    """Puts it under the current key. One that was plain has plain recovery codes too."""
    app = Authenticator.objects.select_for_update().filter(pk=app_id).first()
    if app is None or (opened := app_secrets.unseal(app.key, app.user_id)).under_current_key:
        return
    if app.confirmed and not app_secrets.is_sealed(app.key):
        for code in StaticToken.objects.filter(device__user_id=app.user_id):
            StaticToken.objects.filter(pk=code.pk).update(token=digest(app, code.token))
    app.key = app_secrets.seal(opened.secret, app.user_id)
    app.save(update_fields=["key"])


def reseal_all() -> None:
    for app_id, user_id in Authenticator.objects.values_list("pk", "user"):
        try:
            reseal(app_id)
        except app_secrets.KeyMissing:
            log.warning("The key for the two-factor login of user %d is missing.", user_id)
