"""Changes a subscription, always with a history row and an event.

Whoever changes consent locks the contact first, and its subscription only after that.
"""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from accounts.models import Account
from accounts.workspaces import events
from accounts.workspaces.actors import SYSTEM, Actor
from accounts.workspaces.hooks import Hook
from messaging.audience import people
from messaging.audience.models import ConsentRecord, Contact, Subscription
from messaging.audience.wording import Wording

Status = Subscription.Status
Method = ConsentRecord.Method

#: Runs after each change that a person, Telegram or staff made. Imports do not call it.
changed: Hook[[ConsentRecord], None] = Hook()


@transaction.atomic(savepoint=False)
def change(
    subscription: Subscription,
    status: Status,
    method: Method,
    *,
    at: datetime | None = None,
    source: str = "",
    wording: str = "",
    message_id: int | None = None,
    by: Actor = SYSTEM,
) -> ConsentRecord:
    """`at` is when the person acted. An update from before then can no longer change the status."""
    subscription.status = status
    subscription.may_reply = subscription.may_reply and status == Status.SUBSCRIBED
    subscription.changed_at = timezone.now()
    subscription.asked_at, subscription.asked_wording, subscription.asked_payload = None, "", ""
    if at is not None:
        subscription.acted_at, subscription.acted_message_id = at, message_id
    subscription.save()
    proof = {"source": source, "wording": wording, "message_id": message_id, "actor": by.label}
    record = note(subscription, status, method, at=at or subscription.changed_at, **proof)
    _announce(subscription, by)
    changed(record)
    return record


def note(subscription: Subscription, status: Status, method: Method, **proof: Any) -> ConsentRecord:
    """A step that changes nothing: it repeats the last one, or a later one has overtaken it."""
    return subscription.history.create(
        workspace_id=subscription.workspace_id, status=status, method=method, **proof
    )


def _announce(subscription: Subscription, by: Actor) -> None:
    contact = subscription.contact
    events.record(
        "contact.subscribed" if subscription.status == Status.SUBSCRIBED else "contact.stopped",
        contact,
        by=by,
        contact_id=contact.pk,
        account=subscription.account_id,
        telegram_id=contact.telegram_id,
        external_id=contact.external_id,
        status=subscription.status,
    )


@transaction.atomic
def stop(contact: Contact, *, account: Account | None = None, reason: str = "", by: Actor) -> None:
    """The person asked in some other way. Without `account`, it holds for each that they have."""
    contact.refresh_from_db(from_queryset=Contact.objects.select_for_update(no_key=True))
    held = contact.subscriptions.select_for_update().order_by("pk")
    if account is not None:
        held.get_or_create(workspace_id=contact.workspace_id, contact=contact, account=account)
        held = held.filter(account=account)
    for subscription in held.exclude(status__in=[Status.BLOCKED, Status.DELETED]):
        if subscription.status != Status.STOPPED or subscription.may_reply:
            now = timezone.now()
            change(subscription, Status.STOPPED, Method.STAFF, at=now, source=reason, by=by)


@transaction.atomic
def found_unreachable(account: Account, contact_id: int, status: Status) -> None:
    """A send showed that the person has blocked the account or deleted their own."""
    people.lock_all(account.workspace_id)
    contact = Contact.objects.select_for_update(no_key=True).filter(pk=contact_id).first()
    if contact is None:
        return
    held = contact.subscriptions.select_for_update().filter(account=account)
    if subscription := held.exclude(status=status).first():
        change(subscription, status, Method.SEND)


def how_to_stop(account: Account, language: str) -> str:
    """The line that ends a user account's broadcasts."""
    return Wording.of(account).text("how_to_stop", language)
