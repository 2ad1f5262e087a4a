"""Stores an account's updates with the cursor that follows them."""

import logging

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import limits
from accounts.lease import Lease
from accounts.models import Account, Holding
from accounts.mtproto.updates import Batch, ButtonPressed, SendConfirmed, Update
from accounts.workspaces import alerts
from accounts.workspaces.jobs import OUTAGES
from messaging import inbound
from messaging.turns import pins, records

log = logging.getLogger(__name__)


class Superseded(Exception):
    """Another holder has raised the epoch, and will take in these updates itself."""


def store(held: Lease, batch: Batch) -> dict[int, str]:
    """Call it in a transaction. Returns the answers to button presses, to give once it commits."""
    _move_cursor(held, batch)
    confirmed = records.confirm(held, [u for u in batch.updates if isinstance(u, SendConfirmed)])
    if confirmed:
        limits.count(held.account, sent=len(confirmed))
        pins.queue_for(confirmed)
    answers = {}
    for update in batch.updates:
        if not isinstance(update, SendConfirmed):
            words = _take_in(held.account, update)
            if isinstance(update, ButtonPressed):
                answers[update.query_id] = words
    return answers


def _move_cursor(held: Lease, batch: Batch) -> None:
    fields: dict[str, object] = {"epoch": held.epoch}
    if batch.cursor:
        fields |= {"pts": batch.cursor.pts, "qts": batch.cursor.qts, "date": batch.cursor.date}
    if batch.answers:
        fields["last_used_at"] = timezone.now()
    if not Holding.objects.filter(account=held.account, epoch=held.epoch).update(**fields):
        raise Superseded


def _take_in(account: Account, update: Update) -> str:
    """One update that cannot be applied must not stop the account from hearing the rest."""
    try:
        with transaction.atomic():
            return inbound.take_in(account, update)
    except OUTAGES:
        raise
    except Exception:
        log.exception("Account %s could not apply a %s.", account.pk, type(update).__name__)
        message = _("%(account)s: an update from Telegram could not be stored. See the log.")
        key = f"account:{account.pk}:update"
        alerts.open_alert(account.workspace_id, key, message % {"account": account})
        return ""
