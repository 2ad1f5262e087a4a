"""Ends enrolments early, and notes the replies and clicks that may do so."""

from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Account
from accounts.mtproto.updates import ButtonPressed, PrivateMessage
from accounts.workspaces import events
from accounts.workspaces.actors import SYSTEM, Actor
from accounts.workspaces.errors import Conflict
from campaigns.sequences import passages
from campaigns.sequences.models import Enrolment, Passage
from messaging.audience.models import ConsentRecord, Subscription
from messaging.models import Delivery

Exit = Enrolment.Exit

#: A message later than this still ends an enrolment, but is not counted as a reply to a step.
REPLY_WITHIN = timedelta(days=7)


def end(locked: Iterable[Enrolment], reason: Exit, *, by: Actor = SYSTEM) -> None:
    for enrolment in locked:
        enrolment.status, enrolment.exit_reason = Enrolment.Status.EXITED, reason
        enrolment.next_step, enrolment.due_at, enrolment.ended_at = None, None, timezone.now()
        enrolment.save()
        passages.cancel(enrolment.passages.all()).update(outcome=Passage.Outcome.CANCELLED)
        last = enrolment.passages.exclude(outcome=Passage.Outcome.CANCELLED).order_by("-pk")
        Passage.objects.filter(pk__in=last.values("pk")[:1]).update(exited=True)
        about = {"sequence": enrolment.sequence_id, "reason": reason.value}
        events.record(
            "enrolment.exited", enrolment, by=by, contact_id=enrolment.contact_id, **about
        )


def end_live(enrolments: QuerySet[Enrolment], reason: Exit, *, by: Actor = SYSTEM) -> bool:
    live = enrolments.filter(status=Enrolment.Status.ACTIVE).order_by("pk")
    locked = list(live.select_for_update(of=["self"], no_key=True))
    end(locked, reason, by=by)
    return bool(locked)


@transaction.atomic
def take_out(enrolment: Enrolment, *, by: Actor) -> None:
    if not end_live(Enrolment.objects.filter(pk=enrolment.pk), Exit.REMOVED, by=by):
        raise Conflict(_("This person is no longer in the sequence."), code="ended")
    enrolment.refresh_from_db()


def on_consent(record: ConsentRecord) -> None:
    subscription = record.subscription
    if record.status != Subscription.Status.SUBSCRIBED:
        theirs = Enrolment.objects.filter(
            contact=subscription.contact_id, sequence__account=subscription.account_id
        )
        end_live(theirs, Exit.STOPPED)


def on_message(subscription: Subscription, update: PrivateMessage, was_command: bool) -> None:
    if was_command or update.outgoing or update.edited_at:
        return
    # Ids rise within a chat, so a message that was written before a step is no reply to it.
    earlier = Passage.objects.filter(
        enrolment__contact=subscription.contact_id,
        delivery__account=subscription.account_id,
        delivery__message_ids__0__lt=update.message_id,
    )
    latest = earlier.order_by("enrolment", "-pk").distinct("enrolment")
    for passage in latest.select_related("enrolment__sequence", "delivery"):
        if passage.enrolment.sequence.exit_on_reply:
            end_live(Enrolment.objects.filter(pk=passage.enrolment_id), Exit.REPLIED)
        sent_at = passage.delivery and passage.delivery.finished_at
        if not passage.replied and sent_at and update.at - sent_at < REPLY_WITHIN:
            Passage.objects.filter(pk=passage.pk).update(replied=True)


def on_press(account: Account, update: ButtonPressed) -> None:
    _clicked(
        Passage.objects.filter(
            enrolment__contact__workspace=account.workspace_id,
            enrolment__contact__telegram_id=update.chat_id,
            delivery__account=account,
            delivery__message_ids__contains=[update.message_id],
        )
    )


def on_click(delivery: Delivery) -> None:
    _clicked(Passage.objects.filter(delivery=delivery))


def _clicked(found: QuerySet[Passage]) -> None:
    for passage in found.select_related("enrolment__sequence"):
        if passage.enrolment.sequence.exit_on_click:
            end_live(Enrolment.objects.filter(pk=passage.enrolment_id), Exit.CLICKED)
        Passage.objects.filter(pk=passage.pk, clicked=False).update(clicked=True)
