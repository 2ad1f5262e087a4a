"""Pausing, resuming and cancelling. Each does nothing where it has been done already."""

from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.workspaces import events
from accounts.workspaces.actors import Actor
from accounts.workspaces.errors import Conflict
from campaigns import checks, expansion, launching, states
from campaigns.models import Campaign
from messaging import mailings
from messaging.models import Mailing

Status = Campaign.Status

RUNNING = (Status.SCHEDULED, Status.PENDING, Status.SENDING)
STOPPED = (Status.PAUSED, Status.HELD)


def pause(campaign: Campaign, *, by: Actor) -> None:
    """Stop it, and its edits or recall, within two seconds. Messages in flight still arrive."""
    with states.locked(campaign) as held:
        sending = [each for each in held if each.status == Mailing.Status.SENDING]
        if campaign.status in RUNNING:
            states.move(campaign, Status.PAUSED, by=by)
        elif sending:
            events.record("campaign.correction_paused", campaign, by=by)
        elif campaign.status not in STOPPED and not _stopped(held):
            raise states.refuse(campaign, _("There is nothing to pause."))
        for mailing in sending:
            mailings.pause(mailing)


def resume(campaign: Campaign, *, by: Actor) -> None:
    """Go on after a pause, or release it from a hold."""
    with states.locked(campaign) as held:
        if campaign.reason == Campaign.Reason.APPROVAL:
            raise Conflict(campaign.detail, code="needs_approval", field="status")
        if campaign.status in STOPPED:
            _release(campaign, by)
        elif _stopped(held):
            events.record("campaign.correction_resumed", campaign, by=by)
        elif campaign.status == Status.DRAFT:
            raise states.refuse(campaign, _("Launch it."))
        elif campaign.over and all(each.status != Mailing.Status.SENDING for each in held):
            raise states.refuse(campaign, _("There is nothing to resume."))
        for mailing in _stopped(held):
            mailings.resume(mailing)


def _stopped(held: list[Mailing]) -> list[Mailing]:
    return [each for each in held if each.status in (Mailing.Status.PAUSED, Mailing.Status.HELD)]


def _release(campaign: Campaign, by: Actor) -> None:
    if not campaign.started:
        checks.sound(campaign, to_send=True)
        events.record("campaign.resumed", campaign, by=by, name=campaign.name)
        launching.proceed(campaign, however_late=True)
        return
    if campaign.reason == Campaign.Reason.LATE:
        states.store(campaign, started_at=timezone.now())
    states.move(campaign, Status.SENDING, "resumed", by=by)
    expansion.wake(campaign)


def cancel(campaign: Campaign, *, by: Actor) -> None:
    """Stop for good. What has been sent stays, and its corrections go on."""
    with states.locked(campaign) as held:
        if campaign.status == Status.DONE:
            raise states.refuse(campaign, _("To delete what it has sent, recall it."))
        if campaign.status != Status.CANCELLED:
            states.move(campaign, Status.CANCELLED, by=by)
        for mailing in held:
            if mailing.parent_id is None:
                mailings.cancel(mailing)
