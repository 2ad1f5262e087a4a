"""API keys. Only a hash is kept, so a secret is seen once, when its key is made."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework_api_key.crypto import KeyGenerator

from accounts.workspaces import events
from accounts.workspaces.access import approvers
from accounts.workspaces.actors import SYSTEM, Actor
from accounts.workspaces.errors import Refusal
from accounts.workspaces.models import Workspace
from accounts.workspaces.rest import scopes as key_scopes
from accounts.workspaces.rest.models import ApiKey

_GENERATOR = KeyGenerator()
_SHAPE = re.compile(r"([A-Za-z0-9]{8})\.[A-Za-z0-9]{32}")
_LAST_USE_PRECISION = timedelta(minutes=1)


class Unauthenticated(Refusal):
    status = 401


def create(
    workspace: Workspace,
    name: str,
    *,
    scopes: Sequence[str] = (key_scopes.EVERYTHING,),
    expires_at: datetime | None = None,
    rate_per_minute: int | None = None,
    by: Actor = SYSTEM,
) -> tuple[ApiKey, str]:
    """The key and its secret."""
    _check_scopes(scopes)
    if key_scopes.allow(scopes, approvers.SCOPE):
        approvers.check_new(workspace, by=by, field="scopes")
    if expires_at is not None and expires_at <= timezone.now():
        raise Refusal(_("That time has passed."), code="in_the_past", field="expires_at")
    secret, prefix, hashed = _GENERATOR.generate()
    with transaction.atomic():
        key = ApiKey.objects.create(
            workspace=workspace,
            name=name,
            prefix=prefix,
            hashed=hashed,
            scopes=sorted(set(scopes)),
            expires_at=expires_at,
            rate_per_minute=rate_per_minute,
        )
        events.record("key.created", key, by=by, name=name, scopes=key.scopes)
    return key, secret


def _check_scopes(scopes: Sequence[str]) -> None:
    known = key_scopes.known()
    if not scopes or not set(scopes) <= set(known):
        detail = _("Choose one or more of: %(known)s.") % {"known": ", ".join(known)}
        raise Refusal(detail, code="unknown_scope", field="scopes")


def revoke(key: ApiKey, *, by: Actor) -> None:
    with transaction.atomic():
        if ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
            events.record("key.revoked", key, by=by, name=key.name)
    key.refresh_from_db()


@transaction.atomic
def set_rate(key: ApiKey, rate_per_minute: int | None, *, by: Actor) -> None:
    key.rate_per_minute = rate_per_minute
    key.save(update_fields=["rate_per_minute"])
    events.record("key.changed", key, by=by, rate_per_minute=rate_per_minute)


def find(secret: str) -> ApiKey:
    """The usable key that has this secret, in whichever workspace."""
    shape = _SHAPE.fullmatch(secret)
    keys = ApiKey._base_manager.select_related("workspace")
    key = keys.filter(prefix=shape[1]).first() if shape else None
    if key is None or not _GENERATOR.verify(secret, key.hashed):
        raise Unauthenticated(_("No API key has this secret."), code="invalid_key")
    if key.revoked_at is not None:
        raise Unauthenticated(_("This API key was revoked."), code="key_revoked")
    if key.expired:
        raise Unauthenticated(_("This API key has expired."), code="key_expired")
    return key


def is_valid(secret: str) -> bool:
    try:
        find(secret)
    except Unauthenticated:
        return False
    return True


def note_use(key: ApiKey) -> None:
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > _LAST_USE_PRECISION:
        ApiKey._base_manager.filter(pk=key.pk).update(last_used_at=now)
