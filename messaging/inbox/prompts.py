"""Finds the broadcast that a person's message answers, and puts it in their conversation."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.conf import settings

from accounts.mtproto.updates import PrivateMessage
from accounts.workspaces import sql
from messaging.audience.models import Subscription
from messaging.inbox import entries, outgoing
from messaging.inbox.models import Entry
from messaging.models import Content

# Message ids rise through an account, so they tell what came first where the clocks cannot.
_PROMPT = """
SELECT delivery.id, delivery.content_id, delivery.finished_at, mailing.campaign_id,
       content.variant, EXISTS (SELECT FROM inbox_entry WHERE delivery_id = delivery.id),
       mailing.purpose = 'broadcast'
FROM messaging_delivery delivery
JOIN messaging_mailing mailing ON mailing.id = delivery.mailing_id
JOIN messaging_content content ON content.id = delivery.content_id
WHERE delivery.destination_id = %(contact)s AND delivery.account_id = %(account)s
  AND delivery.status = 'sent' AND mailing.action = 'send' AND (
      %(reply_to)s::int = ANY(delivery.message_ids)
      OR mailing.purpose = 'broadcast' AND delivery.finished_at >= %(since)s
         AND (delivery.message_ids[1] < %(message)s OR delivery.finished_at < %(at)s)
  )
ORDER BY (%(reply_to)s::int = ANY(delivery.message_ids)) IS TRUE DESC, delivery.message_ids[1] DESC
LIMIT 1
"""


@dataclass(frozen=True)
class Prompt:
    delivery_id: int
    content_id: int
    sent_at: datetime | None
    campaign_id: int | None
    variant: int
    shown: bool
    is_broadcast: bool


def find(subscription: Subscription, update: PrivateMessage) -> Prompt | None:
    """The message that they quoted; or else the latest broadcast, if it is recent."""
    params = {
        "contact": subscription.contact_id,
        "account": subscription.account_id,
        "reply_to": update.reply_to,
        "message": update.message_id,
        "at": update.at,
        "since": update.at - timedelta(hours=settings.INBOX_ANSWER_HOURS),
    }
    found = (Prompt(*row) for row in sql.rows(_PROMPT, params))
    return next((prompt for prompt in found if prompt.is_broadcast), None)


def show(subscription: Subscription, prompt: Prompt, answered_at: datetime) -> None:
    if prompt.shown:
        return
    content, person = Content.objects.get(pk=prompt.content_id), subscription.contact
    at = min(prompt.sent_at or answered_at, answered_at)
    draft = outgoing.draft(Entry.Source.BROADCAST, prompt.delivery_id, content, person, at)
    entries.add_reported(
        subscription.account, person.pk, replace(draft, campaign_id=prompt.campaign_id)
    )
