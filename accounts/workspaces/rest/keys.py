"""API keys. Only a hash is kept, so a secret is seen once, when its key is made."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db import DEFAULT_DB_ALIAS, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework_api_key.crypto import KeyGenerator

from accounts.workspaces import events, sql
from accounts.workspaces.access import approvers, invitations
from accounts.workspaces.actors import SYSTEM, Actor
from accounts.workspaces.errors import Refusal
from accounts.workspaces.hooks import Hook
from accounts.workspaces.models import Invitation, Membership, Workspace
from accounts.workspaces.rest import scopes as key_scopes
from accounts.workspaces.rest.models import ApiKey

#: For each key that has just been revoked, its descendants included.
revoked: Hook[[ApiKey], None] = Hook()

_GENERATOR = KeyGenerator()
_SHAPE = re.compile(r"([A-Za-z0-9]{8})\.[A-Za-z0-9]{32}")
_LAST_USE_PRECISION = timedelta(minutes=1)
_REVOKING = 72  # the class of an advisory lock

# Every request starts with it, and building it anew would cost more than running it.
_KEY_COLUMNS, _WORKSPACE_COLUMNS = (
    [field.attname for field in model._meta.concrete_fields] for model in (ApiKey, Workspace)
)
_BY_PREFIX = f"""
SELECT key.{", key.".join(_KEY_COLUMNS)}, workspace.{", workspace.".join(_WORKSPACE_COLUMNS)}
FROM rest_apikey key JOIN workspaces_workspace workspace ON workspace.id = key.workspace_id
WHERE key.prefix = %(prefix)s
"""


class Unauthenticated(Refusal):
    status = 401


class Dependants(NamedTuple):
    """What ends with a key."""

    keys: list[ApiKey]
    invitations: list[Invitation]


def create(
    workspace: Workspace,
    name: str,
    *,
    scopes: Sequence[str] = (key_scopes.EVERYTHING,),
    expires_at: datetime | None = None,
    rate_per_minute: int | None = None,
    parent: ApiKey | None = None,
    by: Actor = SYSTEM,
) -> tuple[ApiKey, str]:
    """The key and its secret. `parent` is the key that makes it."""
    _check_scopes(scopes)
    if key_scopes.allow(scopes, approvers.SCOPE):
        approvers.check_new(workspace, by=by, field="scopes")
    if expires_at is not None and expires_at <= timezone.now():
        raise Refusal(_("That time has passed."), code="in_the_past", field="expires_at")
    secret, prefix, hashed = _GENERATOR.generate()
    with transaction.atomic():
        if parent:
            delay_revocation(parent)
        key = ApiKey.objects.create(
            workspace=workspace,
            name=name,
            prefix=prefix,
            hashed=hashed,
            scopes=sorted(set(scopes)),
            expires_at=expires_at,
            rate_per_minute=rate_per_minute,
            created_by=by.label,
            parent=parent,
            user_id=parent.user_id if parent else by.user_id,
        )
        events.record("key.created", key, by=by, name=name, scopes=key.scopes)
    return key, secret


def _check_scopes(scopes: Sequence[str]) -> None:
    known = key_scopes.known()
    if not scopes or not set(scopes) <= set(known):
        detail = _("Choose one or more of: %(known)s.") % {"known": ", ".join(known)}
        raise Refusal(detail, code="unknown_scope", field="scopes")


def usable() -> QuerySet[ApiKey]:
    unrevoked = ApiKey.objects.filter(revoked_at=None)
    return unrevoked.exclude(expires_at__lte=timezone.now()).order_by("pk")


def of_member(member: Membership) -> QuerySet[ApiKey]:
    """The usable keys that they made, or that those keys made."""
    return usable().filter(user=member.user_id)


def dependants(key: ApiKey) -> Dependants:
    """The usable keys that descend from it, and the invitations that any of them sent."""
    family, generation = [key], [key]
    while generation := list(ApiKey.objects.filter(parent__in=generation).order_by("pk")):
        family += generation
    sent = Invitation.objects.filter(invited_by__in=[each.actor.label for each in family])
    alive = [each for each in family[1:] if not (each.revoked_at or each.expired)]
    return Dependants(alive, list(sent.order_by("pk")))


def delay_revocation(key: ApiKey) -> None:
    """Call it before a key makes something that must end with it."""
    sql.lock(_REVOKING, key.workspace_id)
    if ApiKey.objects.filter(pk=key.pk).exclude(revoked_at=None).exists():
        raise _revoked()


def _revoked() -> Unauthenticated:
    return Unauthenticated(_("This API key was revoked."), code="key_revoked")


@transaction.atomic
def revoke(key: ApiKey, *, by: Actor) -> Dependants:
    """Returns what ended with it."""
    sql.lock(_REVOKING, key.workspace_id)
    ended = dependants(key)
    for each in (key, *ended.keys):
        if ApiKey.objects.filter(pk=each.pk, revoked_at=None).update(revoked_at=timezone.now()):
            cause: dict[str, Any] = {} if each is key else {"ended_with": key.pk}
            events.record("key.revoked", each, by=by, name=each.name, **cause)
            revoked(each)
    for invitation in ended.invitations:
        invitations.withdraw(invitation, by=by)
    key.refresh_from_db()
    return ended


@transaction.atomic
def set_rate(key: ApiKey, rate_per_minute: int | None, *, by: Actor) -> None:
    key.rate_per_minute = rate_per_minute
    key.save(update_fields=["rate_per_minute"])
    events.record("key.changed", key, by=by, rate_per_minute=rate_per_minute)


def find(secret: str) -> ApiKey:
    """The usable key that has this secret, in whichever workspace."""
    shape = _SHAPE.fullmatch(secret)
    key = _with_prefix(shape[1]) if shape else None
    if key is None or not _GENERATOR.verify(secret, key.hashed):
        raise Unauthenticated(_("No API key has this secret."), code="invalid_key")
    if key.revoked_at is not None:
        raise _revoked()
    if key.expired:
        raise Unauthenticated(_("This API key has expired."), code="key_expired")
    return key


def _with_prefix(prefix: str) -> ApiKey | None:
    for row in sql.rows(_BY_PREFIX, {"prefix": prefix}):
        split = len(_KEY_COLUMNS)
        key = ApiKey.from_db(DEFAULT_DB_ALIAS, _KEY_COLUMNS, row[:split])
        key.workspace = Workspace.from_db(DEFAULT_DB_ALIAS, _WORKSPACE_COLUMNS, row[split:])
        return key
    return None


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
