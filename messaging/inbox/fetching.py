"""Fetches an account's wanted files from Telegram, as many as it can in one turn."""

import time
from datetime import timedelta
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, BinaryIO

from django.conf import settings
from django.core.files import File
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts import trouble
from accounts.keyring import VaultError
from accounts.lease import Busy
from accounts.models import Account
from accounts.mtproto.outcomes import Kind, TelegramError
from messaging import media_kinds, turns
from messaging.inbox import attachments
from messaging.inbox.models import Attachment

if TYPE_CHECKING:
    from accounts.mtproto.client import Telegram

Status = Attachment.Status

_RETRY = timedelta(seconds=30)
_TRIES = 4
_AT_ONCE = 50
_TURN_SECONDS = 20


def due() -> QuerySet[Attachment]:
    return Attachment.objects.filter(status=Status.WANTED, due_at__lte=timezone.now())


def fetch_for(account: Account) -> None:
    claimed = _claim(account)
    if not claimed or account.waiting:
        return
    if account.state not in (Account.State.ACTIVE, Account.State.HALTED):
        # It can be asked for again once the account has logged in.
        Attachment.objects.filter(pk__in=[each.pk for each in claimed]).update(status=Status.REMOTE)
        return
    try:
        with turns.turn(account) as telegram:
            deadline = time.monotonic() + _TURN_SECONDS
            for attachment in claimed:
                if time.monotonic() < deadline:
                    _fetch(telegram, attachment)
    except TelegramError as error:
        trouble.heed(account, error.outcome)
    except (Busy, VaultError):
        pass  # The claims run out, and the sweep tries again.


@transaction.atomic
def _claim(account: Account) -> list[Attachment]:
    """Keeps the sweep from starting another turn for them meanwhile."""
    free = due().filter(account=account).select_for_update(skip_locked=True, of=["self"])
    claimed = list(free.select_related("entry").order_by("-pk")[:_AT_ONCE])
    later = timezone.now() + _RETRY
    Attachment.objects.filter(pk__in=[each.pk for each in claimed]).update(due_at=later)
    return claimed


def _fetch(telegram: "Telegram", attachment: Attachment) -> None:
    """Raises `TelegramError` where the trouble is not this file's alone."""
    wanted = Attachment.objects.filter(pk=attachment.pk, status=Status.WANTED)
    try:
        with TemporaryFile() as stream:
            if _download(telegram, attachment, stream):
                _keep(attachment, stream)
            else:
                wanted.update(status=Status.UNAVAILABLE)
    except TelegramError as error:
        if error.outcome.reason == "FILE_TOO_BIG":
            wanted.update(status=Status.TOO_BIG)
        elif error.outcome.kind in (Kind.REFUSED, Kind.STALE_MEDIA):
            wanted.update(status=Status.UNAVAILABLE)
        else:
            failures = attachment.failures + 1
            status = Status.WANTED if failures < _TRIES else Status.REMOTE
            wanted.update(failures=failures, status=status)
            raise


def _download(telegram: "Telegram", attachment: Attachment, stream: BinaryIO) -> bool:
    from accounts.mtproto import files, received

    try:
        files.download(telegram, attachments.ref_of(attachment), stream, settings.INBOX_FILE_BYTES)
    except TelegramError as error:
        if error.outcome.kind is not Kind.STALE_MEDIA:
            raise
        ref = received.file_of(telegram, attachment.entry.message_id or 0)
        if ref is None:
            return False
        stream.seek(0)
        stream.truncate()
        files.download(telegram, ref, stream, settings.INBOX_FILE_BYTES)
    return True


def _keep(attachment: Attachment, stream: BinaryIO) -> None:
    changes: dict[str, object] = {"status": Status.STORED, "size": stream.tell()}
    # The sender chose its declared type, and a browser must not be told that.
    if attachment.kind != "document":
        changes["mime_type"] = media_kinds.examine(stream).mime_type
    attachment.file.save("file", File(stream), save=False)
    wanted = Attachment.objects.filter(pk=attachment.pk, status=Status.WANTED)
    # Its sender may have been erased meanwhile.
    if not wanted.update(file=attachment.file.name, **changes):
        attachment.file.delete(save=False)
