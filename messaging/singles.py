"""One message to one destination: a reply, a one-to-one message or a sequence's step."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from accounts.models import Account
from accounts.workspaces import quota
from accounts.workspaces.errors import Conflict
from accounts.workspaces.hooks import Hook
from messaging import mailings, reasons, waking
from messaging.audience import permission
from messaging.audience.models import Destination
from messaging.content import Message
from messaging.models import Delivery, Mailing

#: A single send was queued.
queued: Hook[[Delivery], None] = Hook()


def send(
    account: Account,
    destination: Destination,
    message: Message,
    *,
    purpose: Mailing.Purpose = Mailing.Purpose.DIRECT,
    variables: Mapping[str, Any] | None = None,
    topic_ids: Sequence[int] = (),
    transactional: bool = False,
    confirms_stop: bool = False,
    expires_at: datetime | None = None,
    reference: str = "",
    free: bool = False,
) -> Delivery:
    """Queue a message that has been checked. A broadcast takes the bulk lane, others the urgent.

    Raises `Conflict` without permission, and `OverPlan` past the quota unless it is `free`.
    """
    refusal = permission.why_not(
        account, destination, purpose, topic_ids=topic_ids, confirms_stop=confirms_stop
    )
    if refusal:
        raise Conflict(reasons.explain(refusal), code=refusal, field="telegram_id")
    charging = nullcontext() if free else quota.reserving(account.workspace_id, field="message")
    with transaction.atomic(), charging as month:
        mailing = Mailing.objects.create(
            workspace_id=account.workspace_id,
            purpose=purpose,
            lane=Mailing.Lane.BULK if purpose == Mailing.Purpose.BROADCAST else Mailing.Lane.URGENT,
            single=True,
            expanded=True,
            topic_ids=list(topic_ids),
            transactional=transactional,
            confirms_stop=confirms_stop,
            expires_at=expires_at,
            reference=reference,
        )
        delivery = Delivery.objects.create(
            workspace_id=account.workspace_id,
            mailing=mailing,
            destination=destination,
            account=account,
            content=mailings.add_content(mailing, message, variables=variables),
            stream=mailing.stream,
            due_at=timezone.now(),
            charged_month=month,
        )
        queued(delivery)
        waking.wake(account.pk, waking.role_for(mailing))
    return delivery
