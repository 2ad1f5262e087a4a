"""What a workspace can do with its webhooks."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import TypedDict, Unpack
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.workspaces import alerts, events, outbound, sql
from accounts.workspaces.actors import Actor
from accounts.workspaces.errors import Conflict
from accounts.workspaces.models import Workspace
from accounts.workspaces.webhooks import kinds as event_kinds
from accounts.workspaces.webhooks import signing, tasks
from accounts.workspaces.webhooks.models import Call, Endpoint

MAX_ENDPOINTS = 20
OVERLAP_HOURS = 24
MAX_OVERLAP_HOURS = 7 * 24

_LOCK_CLASS = 71


class Changes(TypedDict, total=False):
    url: str
    description: str
    kinds: list[str]
    enabled: bool


@transaction.atomic
def create(
    workspace: Workspace,
    url: str,
    kinds: Sequence[str],
    *,
    description: str = "",
    enabled: bool = True,
    by: Actor,
) -> tuple[Endpoint, str]:
    """The endpoint and its secret."""
    outbound.check_url(url)
    sql.lock(_LOCK_CLASS, workspace.pk)
    if Endpoint.objects.filter(workspace=workspace).count() >= MAX_ENDPOINTS:
        detail = _("A workspace can have %(most)d webhooks. Delete one first.")
        raise Conflict(detail % {"most": MAX_ENDPOINTS}, code="too_many_webhooks")
    endpoint = Endpoint(workspace=workspace, url=url, description=description, enabled=enabled)
    _subscribe(endpoint, kinds)
    endpoint.save()
    secret = signing.give_secret(endpoint)
    endpoint.save(update_fields=["sealed_secret"])
    _record("webhook.created", endpoint, by)
    return endpoint, secret


def _subscribe(endpoint: Endpoint, kinds: Sequence[str]) -> None:
    event_kinds.check(kinds)
    endpoint.kinds = sorted(set(kinds))
    endpoint.wants_deliveries = event_kinds.cover_deliveries(kinds)


def _record(kind: str, endpoint: Endpoint, by: Actor) -> None:
    # An address's path is often a secret in itself.
    events.record(kind, endpoint, by=by, host=urlsplit(endpoint.url).hostname)


@transaction.atomic
def change(endpoint: Endpoint, *, by: Actor, **changes: Unpack[Changes]) -> None:
    if "url" in changes:
        outbound.check_url(changes["url"])
    for name, value in changes.items():
        setattr(endpoint, name, value)
    fields = list(changes)
    if "kinds" in changes:
        _subscribe(endpoint, changes["kinds"])
        fields.append("wants_deliveries")
    endpoint.save(update_fields=fields)
    if changes.get("enabled"):
        alerts.resolve(endpoint.alert_key("gone"))
    _record("webhook.changed", endpoint, by)


@transaction.atomic
def delete(endpoint: Endpoint, *, by: Actor) -> None:
    alerts.resolve(endpoint.alert_key(""))
    _record("webhook.deleted", endpoint, by)
    endpoint.delete()


@transaction.atomic
def rotate(endpoint: Endpoint, *, overlap_hours: int, by: Actor) -> str:
    """The new secret. Calls carry the old one's signature as well until the overlap ends."""
    endpoint.refresh_from_db(from_queryset=Endpoint.objects.select_for_update())
    overlap = timedelta(hours=overlap_hours)
    overlaps = bool(overlap) and signing.is_readable(endpoint)
    endpoint.sealed_old_secret = endpoint.sealed_secret if overlaps else None
    endpoint.old_secret_until = timezone.now() + overlap if overlaps else None
    secret = signing.give_secret(endpoint)
    endpoint.save(update_fields=["sealed_secret", "sealed_old_secret", "old_secret_until"])
    alerts.resolve(endpoint.alert_key("secret"))
    _record("webhook.rotated", endpoint, by)
    return secret


@transaction.atomic
def send_test(endpoint: Endpoint, *, by: Actor) -> Call:
    _wake(endpoint)
    event = events.record(event_kinds.TEST, endpoint, by=by)
    return Call.objects.create(workspace_id=endpoint.workspace_id, endpoint=endpoint, event=event)


@transaction.atomic
def replay(call: Call, *, by: Actor) -> None:
    _replay(call.endpoint, Call.objects.filter(pk=call.pk), by)
    call.refresh_from_db()


@transaction.atomic
def replay_failed(endpoint: Endpoint, *, since: datetime | None = None, by: Actor) -> int:
    """Returns how many calls will be made again."""
    failed = Call.objects.filter(endpoint=endpoint, status=Call.Status.FAILED)
    return _replay(endpoint, failed.filter(created_at__gte=since) if since else failed, by)


def _replay(endpoint: Endpoint, calls: QuerySet[Call], by: Actor) -> int:
    _wake(endpoint)
    count = calls.update(status=Call.Status.PENDING, failures=0, due_at=Now())
    events.record("webhook.replayed", endpoint, by=by, calls=count)
    return count


def _wake(endpoint: Endpoint) -> None:
    if not endpoint.enabled:
        raise Conflict(_("This webhook is disabled. Enable it first."), code="webhook_disabled")
    tasks.dispatch.enqueue()
