"""Changes a subscription, always with a history row and an event."""

from datetime import datetime

from django.utils import timezone

from accounts.models import Account
from accounts.workspaces import events
from accounts.workspaces.hooks import Hook
from messaging.audience.models import ConsentRecord, Subscription

Status = Subscription.Status
Method = ConsentRecord.Method

#: Runs after each change that a person or Telegram made. Imports do not call it.
changed: Hook[[ConsentRecord], None] = Hook()


def change(
    subscription: Subscription,
    status: Status,
    method: Method,
    *,
    at: datetime | None = None,
    source: str = "",
    wording: str = "",
    message_id: int | None = None,
) -> ConsentRecord:
    subscription.status = status
    subscription.may_reply = subscription.may_reply and status == Status.SUBSCRIBED
    subscription.changed_at = timezone.now()
    subscription.save(update_fields=["status", "may_reply", "changed_at"])
    record = subscription.history.create(
        workspace_id=subscription.workspace_id,
        status=status,
        method=method,
        source=source,
        wording=wording,
        message_id=message_id,
        at=at or subscription.changed_at,
    )
    contact = subscription.contact
    events.record(
        "contact.subscribed" if status == Status.SUBSCRIBED else "contact.stopped",
        contact,
        contact_id=contact.pk,
        account=subscription.account_id,
        telegram_id=contact.telegram_id,
        external_id=contact.external_id,
        status=status,
    )
    changed(record)
    return record


def found_unreachable(account: Account, contact_id: int, status: Status) -> None:
    """A send showed that the person has blocked the account or deleted their own."""
    held = Subscription.objects.select_for_update().filter(account=account, contact_id=contact_id)
    if subscription := held.exclude(status=status).first():
        change(subscription, status, Method.SEND)


def how_to_stop(account: Account, language: str) -> str:
    """The line that ends a user account's broadcasts."""
    return "Reply STOP to get no more of these."
