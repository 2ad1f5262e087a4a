"""Asks for an account's chats to be read from Telegram. `messaging.chat_sync` does the reading."""

from django.db import transaction
from django.db.models import F

from accounts.models import Account
from accounts.workspaces.hooks import Hook
from messaging.audience.chats.models import Sync

#: A sync or a lookup of this account is waiting.
wanted: Hook[[Account], None] = Hook()


@transaction.atomic
def ask(account: Account) -> Sync:
    sync, _ = Sync.objects.get_or_create(workspace_id=account.workspace_id, account=account)
    Sync.objects.filter(pk=sync.pk).update(asked=F("asked") + 1)
    sync.refresh_from_db()
    wanted(account)
    return sync
