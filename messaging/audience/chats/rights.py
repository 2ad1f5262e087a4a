"""Keeps chats, and each account's rights in them, in step with Telegram."""

from accounts.models import Account
from accounts.mtproto.updates import Update
from messaging.audience.chats.models import Rights


def take_in(account: Account, update: Update) -> None:
    """Apply a `ChatChanged` or `ChatUpgraded` update."""


def lose(account: Account, chat_id: int, reason: str) -> None:
    """Telegram refused a send for want of rights."""
    Rights.objects.filter(account=account, chat_id=chat_id).update(can_post=False)
