"""Keeps two-factor login useless to someone who reads the database.

An app's secret is encrypted. A recovery code is kept as a hash keyed by that secret, so a new vault
key has only the secret to encrypt again.
"""

import base64
import hmac
import secrets
from contextlib import suppress
from dataclasses import dataclass, field

from django.db import transaction
from django_otp.plugins.otp_static.models import StaticToken

from accounts.workspaces.access import app_secrets
from accounts.workspaces.models import Authenticator, User

_SECRET_BYTES = 20
# As many as fit django-otp's column in base 64.
_DIGEST_BYTES = 12


@dataclass
class Survey:
    """The names of the users whose secret is not under the current key."""

    plain: list[str] = field(default_factory=list)
    under_older_key: list[str] = field(default_factory=list)
    locked_out: list[str] = field(default_factory=list)


def create(user: User) -> Authenticator:
    sealed = app_secrets.seal(secrets.token_bytes(_SECRET_BYTES), user.pk)
    app = Authenticator(user_id=user.pk, name="app", confirmed=False, key=sealed)
    app.save()
    return app


def opens(app: Authenticator) -> bool:
    with suppress(app_secrets.KeyMissing):
        return bool(app.bin_key)
    return False


def as_stored(app: Authenticator, recovery_code: str) -> str:
    if not app_secrets.is_sealed(app.key):
        return recovery_code
    keyed = hmac.digest(app.bin_key, f"recovery:{recovery_code}".encode(), "sha256")
    return base64.b64encode(keyed[:_DIGEST_BYTES]).decode()


def reseal(app_id: int) -> None:
    """Puts it under the current key, unless a key that this needs is missing."""
    with suppress(app_secrets.KeyMissing), transaction.atomic():
        app = Authenticator.objects.select_for_update().filter(pk=app_id).first()
        if app is None or (opened := app_secrets.unseal(app.key, app.user_id)).under_current_key:
            return
        had_plain_codes = app.confirmed and not app_secrets.is_sealed(app.key)
        app.key = app_secrets.seal(opened.secret, app.user_id)
        app.save(update_fields=["key"])
        if had_plain_codes:
            for code in StaticToken.objects.filter(device__user_id=app.user_id):
                StaticToken.objects.filter(pk=code.pk).update(token=as_stored(app, code.token))


def reseal_all() -> None:
    for app_id in Authenticator.objects.values_list("pk", flat=True):
        reseal(app_id)


def seal_plain() -> None:
    plain = Authenticator.objects.exclude(key__startswith=app_secrets.MARK)
    for app_id in plain.values_list("pk", flat=True):
        reseal(app_id)


def survey() -> Survey:
    found = Survey()
    in_use = Authenticator.objects.filter(confirmed=True).order_by("user__username")
    for key, user_id, name in in_use.values_list("key", "user", "user__username"):
        try:
            if not app_secrets.is_sealed(key):
                found.plain.append(name)
            elif not app_secrets.unseal(key, user_id).under_current_key:
                found.under_older_key.append(name)
        except app_secrets.KeyMissing:
            found.locked_out.append(name)
    return found


def advice(locked_out: list[str]) -> str:
    return (
        f"No key opens the two-factor login of {', '.join(locked_out)}. Put the key back, or use "
        "Reset two-factor login under Users; `pregon createsuperuser` makes an operator who can."
    )
