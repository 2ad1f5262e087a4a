"""Stops and blocks that followed a delivery. No other counts against an account or a mailing."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Count, Sum

from messaging.audience.models import ConsentRecord, Subscription
from messaging.models import Delivery, Mailing, Tally
from warming.models import Departure

WINDOW = timedelta(hours=72)
#: A block that only the next send reveals may be as old as the message before.
FOUND_WINDOW = timedelta(days=30)

#: Failures that tell of the recipient and nothing of the message. Imported lists have many.
UNREACHABLE = ("blocked", "deleted", "PEER_ID_INVALID", "ALLOW_PAYMENT_REQUIRED")

# Telegram's clock gives whole seconds, and is not ours.
_SKEW = timedelta(seconds=30)
_LEAVING = (Subscription.Status.STOPPED, Subscription.Status.BLOCKED)


def note(record: ConsentRecord) -> None:
    """Put it down to the account's last message to that person, replies aside."""
    if record.status not in _LEAVING or record.method == ConsentRecord.Method.STAFF:
        return
    window = FOUND_WINDOW if record.method == ConsentRecord.Method.SEND else WINDOW
    arrived = Delivery.objects.filter(
        destination=record.subscription.contact_id,
        account=record.subscription.account_id,
        status=Delivery.Status.SENT,
        mailing__action=Mailing.Action.SEND,
        claimed_at__range=(record.at - window, record.at + _SKEW),
    ).exclude(mailing__purpose=Mailing.Purpose.REPLY)
    latest = arrived.order_by("claimed_at").values_list(
        "pk", "mailing", "content__variant", "claimed_at"
    )
    if found := latest.last():
        delivery_id, mailing_id, variant, sent_at = found
        departure = Departure(
            workspace_id=record.workspace_id,
            account_id=record.subscription.account_id,
            mailing_id=mailing_id,
            delivery_id=delivery_id,
            variant=variant or 0,
            blocked=record.status == Subscription.Status.BLOCKED,
            sent_at=sent_at or record.at,
        )
        Departure.objects.bulk_create([departure], ignore_conflicts=True)


def figures(mailing_ids: Iterable[int]) -> dict[int, dict[str, int]]:
    """By variant: `stops` and `blocks` after these mailings, and those they found `unreachable`."""
    ids = list(mailing_ids)
    found: dict[int, dict[str, int]] = defaultdict(
        lambda: {"stops": 0, "blocks": 0, "unreachable": 0}
    )
    left = Departure.objects.filter(mailing__in=ids).values_list("variant", "blocked")
    for variant, blocked, count in left.annotate(Count("pk")):
        found[variant]["blocks" if blocked else "stops"] += count
    failed = Tally.objects.filter(
        mailing__in=ids, status=Delivery.Status.FAILED, reason__in=UNREACHABLE
    )
    for variant, count in failed.values_list("content__variant").annotate(Sum("count")):
        found[variant or 0]["unreachable"] += int(count)
    return dict(found)
