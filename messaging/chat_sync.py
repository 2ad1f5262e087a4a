"""The job that reads an account's chats in a turn, and what ties chats to the rest of messaging."""

from datetime import timedelta
from typing import TYPE_CHECKING

from django.conf import settings
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from accounts import removal, trouble
from accounts.keyring import VaultError
from accounts.lease import Busy
from accounts.logins import logged_in
from accounts.models import Account
from accounts.mtproto.outcomes import TelegramError
from accounts.workspaces import jobs
from accounts.workspaces.queues import Queue
from messaging import turns
from messaging.audience.chats import lookups, rights, syncs, upgrades
from messaging.audience.chats.models import Chat, Lookup, Rights, Sync
from messaging.models import Delivery

if TYPE_CHECKING:
    from accounts.mtproto.client import Telegram

_RETRY = timedelta(minutes=1)

# Of one mailing's two deliveries to what proves to be one chat, the one that got further stays.
_PROGRESS = {"sent": 4, "sending": 3, "unknown": 2, "queued": 1}


def register() -> None:
    syncs.wanted.register(_wake)
    upgrades.merging.register(_keep_one_delivery)
    logged_in.register(syncs.after_login)
    removal.removed.register(rights.withdraw)
    removal.removed.register(lookups.abandon)


def _wake(account: Account) -> None:
    sync_chats.enqueue(account.pk)


@jobs.job(Account, queue=Queue.SYNC)
def sync_chats(account: Account) -> None:
    if not (_due().filter(pk=account.pk).exists() and _begin(account)):
        return
    try:
        with turns.turn(account) as telegram:
            read(account, telegram, everything=False)
    except Busy:
        _note(account, retry_at=None)
    except VaultError:
        pass  # The vault has raised its alert, and the sweep comes back when the time runs out.
    except TelegramError as error:
        trouble.heed(account, error.outcome)
        # A wait is its own pause.
        retry_at = None if account.waiting else timezone.now() + _RETRY
        _note(account, error=str(error)[:100], retry_at=retry_at)


def _begin(account: Account) -> bool:
    """Keeps the sweep from starting it again meanwhile. If the worker dies, the time runs out."""
    Sync.objects.get_or_create(workspace_id=account.workspace_id, account=account)
    now = timezone.now()
    free = Sync.objects.filter(account=account).exclude(retry_at__gt=now)
    return bool(free.update(retry_at=now + _RETRY))


def read(account: Account, telegram: "Telegram", *, everything: bool = True) -> None:
    """Answer lookups, and sync if that was asked for or `everything`. Raises `TelegramError`."""
    from messaging.audience.chats.reading import Reading

    sync, reading = syncs.of(account), Reading(account, telegram)
    lines = list(lookups.pending(account))
    if everything or sync.pending or (lines and not account.is_bot):
        reading.sync()
        _note(account, answered=sync.asked, finished_at=timezone.now())
    reading.answer(lines)
    lookups.finish_answered(account)
    _note(account, error="", retry_at=None)


def _note(account: Account, **fields: object) -> None:
    Sync.objects.update_or_create(fields, workspace_id=account.workspace_id, account=account)


@jobs.sweep(every=settings.SWEEP_SECONDS)
def wake_syncs() -> None:
    syncs.await_hashes(Rights.objects.filter(account__in=_behind().values("account")))
    for account in _due():
        _wake(account)


def _behind() -> QuerySet[Sync]:
    return Sync.objects.filter(asked__gt=F("answered"))


def _due() -> QuerySet[Account]:
    now, behind = timezone.now(), _behind().values("account")
    looking = Lookup.objects.filter(finished_at=None).values("account")
    due = Account.objects.filter(Q(pk__in=behind) | Q(pk__in=looking), state=Account.State.ACTIVE)
    return due.exclude(wait_until__gt=now).exclude(chat_sync__retry_at__gt=now)


def _keep_one_delivery(chat: Chat, duplicate: Chat) -> None:
    """A mailing has one delivery for each destination, so the other keeps only its Telegram id."""
    mailings = duplicate.deliveries.values("mailing")
    for own in chat.deliveries.filter(mailing__in=mailings):
        pair = (duplicate.deliveries.get(mailing=own.mailing_id), own)
        lesser = min(pair, key=lambda delivery: _PROGRESS.get(delivery.status, 0))
        row = Delivery.objects.filter(pk=lesser.pk)
        row.update(destination=None, asked_id=lesser.telegram_id)
        unwritten = row.filter(status=Delivery.Status.QUEUED, in_doubt=False)
        unwritten.update(
            status=Delivery.Status.SKIPPED, reason="chat_upgraded", finished_at=timezone.now()
        )
