"""When to ask Telegram how often something was seen, and how."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, TypeVar

from django.utils import timezone

from accounts import trouble
from accounts.keyring import VaultError
from accounts.lease import Busy
from accounts.models import Account
from accounts.mtproto.outcomes import TelegramError
from messaging import turns

if TYPE_CHECKING:
    from accounts.mtproto.client import Telegram

T = TypeVar("T")

FIRST_READING = timedelta(minutes=30)
#: However often people press the button.
SHORTEST_GAP = timedelta(minutes=1)
_LONGEST_GAP = timedelta(hours=12)


def is_due(posted_at: datetime, asked_at: datetime | None) -> bool:
    """Most views come early, so each pause is as long as all before it."""
    last = asked_at or posted_at
    return timezone.now() >= last + min(max(last - posted_at, FIRST_READING), _LONGEST_GAP)


def is_fresh(asked_at: datetime | None) -> bool:
    return asked_at is not None and timezone.now() < asked_at + SHORTEST_GAP


def ask(account: Account, question: "Callable[[Telegram], T]") -> T | None:
    """None if the account cannot ask now, or Telegram does not say."""
    account.refresh_from_db()
    if account.state != Account.State.ACTIVE or account.waiting:
        return None
    try:
        with turns.turn(account) as telegram:
            try:
                return question(telegram)
            except TelegramError as error:
                trouble.heed(account, error.outcome)
    except (Busy, TelegramError, VaultError):
        pass  # Each has been heeded where it arose.
    return None
