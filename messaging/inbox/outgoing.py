"""Shows in a conversation what Pregon sent to the person."""

from datetime import datetime

from django.utils import timezone

from messaging import composing
from messaging.audience.models import Destination
from messaging.content import Message
from messaging.inbox import entries
from messaging.inbox.entries import Draft
from messaging.inbox.models import Entry
from messaging.models import Content, Delivery, Mailing

_SOURCES: dict[str, Entry.Source] = {
    Mailing.Purpose.DIRECT: Entry.Source.DIRECT,
    Mailing.Purpose.REPLY: Entry.Source.AUTOMATIC,
}


def show(delivery: Delivery) -> None:
    """A broadcast is left out until it is answered: see `prompts`."""
    source = _SOURCES.get(delivery.mailing.purpose)
    account, person, content = delivery.account, delivery.destination, delivery.content
    if source and account and content and person and person.kind == Destination.Kind.PERSON:
        entries.add_queued(
            account, person.pk, draft(source, delivery.pk, content, person, timezone.now())
        )


def draft(
    source: Entry.Source, delivery_id: int, content: Content, person: Destination, at: datetime
) -> Draft:
    return Draft(
        source,
        composing.as_read(content, person),
        at,
        delivery_id=delivery_id,
        media_ids=list(Message.from_json(content.message).media_ids),
        variant=content.variant,
    )
