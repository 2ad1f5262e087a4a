"""Records a click or a button press against the delivery whose message it came from."""

from collections.abc import Iterator
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from accounts.models import Account
from accounts.mtproto.requests import Button
from accounts.mtproto.updates import ButtonPressed
from accounts.workspaces import events
from accounts.workspaces.hooks import Hook
from campaigns.links.models import Click, Link, Press
from campaigns.models.campaign import VARIANT_NAMES
from messaging.audience.models import Destination
from messaging.content import Message
from messaging.models import Delivery, Mailing

R = TypeVar("R", Click, Press)

#: Repeats past this many are counted, and make no event.
MOST_EVENTS = 10

#: A link from `rewriting.without_campaign` was clicked in this delivery's message.
clicked_without_campaign: Hook[[Delivery], None] = Hook()

_RELATED = ("mailing", "content", "destination")


@transaction.atomic
def record_click(link: Link, delivery_id: int) -> None:
    deliveries = Delivery.objects.select_related(*_RELATED)
    delivery = deliveries.filter(pk=delivery_id).first()
    if delivery and delivery.original_id:
        # The link came with an edit, and it is still the same recipient.
        delivery = deliveries.filter(pk=delivery.original_id).first()
    if delivery and link.campaign_id is None:
        clicked_without_campaign(delivery)
    elif delivery:
        click = _count(Click, delivery, {"link": link}, {})
        _announce("link.clicked", link, click, delivery, url=link.url)


def record_press(account: Account, update: ButtonPressed) -> None:
    delivery = (
        Delivery.objects.select_related(*_RELATED)
        .filter(
            account=account,
            destination__workspace=account.workspace_id,
            destination__telegram_id=update.chat_id,
            message_ids__contains=[update.message_id],
            mailing__action=Mailing.Action.SEND,
            mailing__campaign_id__isnull=False,
        )
        .order_by("-pk")
        .first()
    )
    if delivery is None or not update.data:
        return
    # A client can send any data that it likes.
    if button := next((b for b in _buttons(delivery.mailing) if b.data == update.data), None):
        press = _count(Press, delivery, {"data": button.data}, {"label": button.text})
        _announce("button.pressed", press, press, delivery, data=button.data)


def _buttons(mailing: Mailing) -> Iterator[Button]:
    for content in mailing.contents.order_by("-pk"):
        message = Message.from_json(content.message)
        for keyboard in (message.buttons, *(t.buttons for t in message.translations.values())):
            for row in keyboard or ():
                yield from row


def _count(model: type[R], delivery: Delivery, key: dict[str, Any], more: dict[str, Any]) -> R:
    origin = {
        "workspace_id": delivery.workspace_id,
        "campaign_id": delivery.mailing.campaign_id,
        "variant": delivery.content.variant if delivery.content else 0,
        "destination_id": delivery.destination_id,
    }
    new = model(delivery=delivery, **key, **origin, **more)
    model.objects.bulk_create([new], ignore_conflicts=True)
    row = model.objects.filter(delivery=delivery, **key)
    row.update(count=F("count") + 1, last_at=timezone.now())
    return row.get()


def _announce(
    kind: str, subject: Link | Press, reaction: Click | Press, delivery: Delivery, **data: Any
) -> None:
    if reaction.count > MOST_EVENTS:
        return
    to = delivery.destination
    events.record(
        kind,
        subject,
        contact_id=to.pk if to and to.kind == Destination.Kind.PERSON else None,
        campaign=reaction.campaign_id,
        variant=VARIANT_NAMES[reaction.variant],
        delivery=delivery.pk,
        telegram_id=delivery.telegram_id,
        first=reaction.count == 1,
        **data,
    )
