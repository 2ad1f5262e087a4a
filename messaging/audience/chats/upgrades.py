"""A group that becomes a supergroup gets a new Telegram id, and stays one destination."""

from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import ManyToOneRel, QuerySet
from django.utils import timezone

from accounts.workspaces import alerts, events, sql
from accounts.workspaces.hooks import Hook
from messaging.audience.chats import syncs
from messaging.audience.chats.models import Chat, Rights, Supergroup

#: The chat that stays, and its duplicate, which is about to go. Foreign keys are moved afterwards;
#: a receiver moves ids that it keeps in any other way.
merging: Hook[[Chat, Chat], None] = Hook()


def lock_id(workspace_id: int, telegram_id: int) -> None:
    """Or one account could store the supergroup just as another gives its id to the group."""
    key = f"chat:{workspace_id}:{telegram_id}"
    sql.rows("SELECT pg_advisory_xact_lock(hashtextextended(%(key)s, 0))", {"key": key})


def is_former_id(workspace_id: int, telegram_id: int) -> bool:
    return Supergroup.objects.filter(workspace_id=workspace_id, former_id=telegram_id).exists()


def follow(workspace_id: int, old_id: int, new_id: int) -> None:
    """Call it in a transaction. Each account in the group reports the upgrade; the first counts."""
    lock_id(workspace_id, new_id)
    both = Chat.objects.filter(workspace_id=workspace_id, telegram_id__in=[old_id, new_id])
    stored = {chat.telegram_id: chat for chat in both.select_for_update(no_key=True).order_by("pk")}
    if (chat := stored.get(old_id)) is None:
        return
    chat.upgraded_at = timezone.now()
    if duplicate := stored.get(new_id):
        # What was sent to the duplicate already has the new chat's message ids.
        chat.upgraded_at = min(chat.upgraded_at, duplicate.created_at)
        _merge(chat, duplicate)
    chat.telegram_id, chat.kind = new_id, Chat.Kind.SUPERGROUP
    chat.save(update_fields=["telegram_id", "kind", "upgraded_at"])
    Supergroup.objects.update_or_create(
        workspace_id=workspace_id, chat=chat, defaults={"former_id": old_id}
    )
    for rights in syncs.await_hashes(chat.rights.all()).order_by("account"):
        syncs.ask(rights.account)
    events.record("chat.upgraded", chat, telegram_id=new_id, former_telegram_id=old_id)


def _merge(chat: Chat, duplicate: Chat) -> None:
    merging(chat, duplicate)
    # Rights in the supergroup are newer than rights in the group that it was.
    Rights.objects.filter(chat=chat, account__in=duplicate.rights.values("account")).delete()
    for relation in Chat._meta.get_fields(include_hidden=True):
        if isinstance(relation, ManyToOneRel):
            column = relation.field.attname
            rows = relation.field.model._base_manager.filter(**{column: duplicate.pk})
            _repoint(rows, column, chat.pk)
    alerts.resolve(f"chat:{duplicate.pk}:")
    duplicate.delete()


def _repoint(rows: QuerySet[Any], column: str, chat_id: int) -> None:
    """A row whose like the chat has already stays behind, and goes with the duplicate."""
    try:
        with transaction.atomic():
            rows.update(**{column: chat_id})
    except IntegrityError:
        if len(keys := list(rows.values_list("pk", flat=True))) > 1:
            for key in keys:
                _repoint(rows.filter(pk=key), column, chat_id)
