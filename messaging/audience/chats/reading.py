"""Asks Telegram about an account's chats. The caller holds the account.

It loads the Telegram library, so import it only where a connection is at hand.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import connection, transaction
from django.db.models import QuerySet

from accounts.models import Account
from accounts.mtproto import chats
from accounts.mtproto.client import Telegram
from accounts.mtproto.outcomes import Kind, TelegramError
from accounts.mtproto.values import ChatInfo, Peer
from messaging.audience.chats import lookups, rights
from messaging.audience.chats.models import Chat, ForumTopic, LookupLine, Rights


class Reading:
    def __init__(self, account: Account, telegram: Telegram) -> None:
        self._account = account
        self._client = telegram
        self._seen: dict[int, ChatInfo] = {}

    @property
    def _telegram(self) -> Telegram:
        # No pooled database connection is kept while Telegram answers.
        connection.close()
        return self._client

    def sync(self) -> None:
        # Basic groups go first, so that an upgrade is known before its supergroup turns up.
        self._confirm(self._account.rights.filter(chat__kind=Chat.Kind.GROUP))
        if not self._account.is_bot:
            for page in chats.dialogs(self._telegram):
                self._store(page)
        self._confirm(self._account.rights.exclude(chat__telegram_id__in=list(self._seen)))

    def _confirm(self, held: QuerySet[Rights]) -> None:
        peers = [Peer(*each) for each in held.values_list("chat__telegram_id", "access_hash")]
        self._store(chats.look_up(self._telegram, peers))
        for peer in peers:
            if peer.id not in self._seen:
                rights.shut_out(self._account, peer.id)

    def _store(self, described: Iterable[ChatInfo]) -> None:
        for info in described:
            self._seen[info.id] = info
            held = rights.store(self._account, info)
            if held and held.can_post:
                with _unless_refused():
                    self._read_details(held, info)

    def _read_details(self, held: Rights, info: ChatInfo) -> None:
        peer = Peer(info.id, held.access_hash)
        if info.slow_mode:
            seconds = chats.slow_mode_seconds(self._telegram, peer)
            Rights.objects.filter(pk=held.pk).update(slow_mode_seconds=seconds)
        if info.forum and not self._account.is_bot:
            self._read_topics(held.chat, peer)

    def _read_topics(self, chat: Chat, peer: Peer) -> None:
        owner = {"workspace_id": chat.workspace_id, "chat": chat}
        topics = [
            ForumTopic(telegram_id=each.id, title=each.title[:255], closed=each.closed, **owner)
            for each in chats.forum_topics(self._telegram, peer)
        ]
        with transaction.atomic():
            chat.forum_topics.exclude(telegram_id__in=[t.telegram_id for t in topics]).delete()
            ForumTopic.objects.bulk_create(
                topics,
                update_conflicts=True,
                unique_fields=["chat", "telegram_id"],
                update_fields=["title", "closed"],
            )

    def answer(self, lines: list[LookupLine]) -> None:
        """A user account answers from its dialogs, so call `sync` first for one."""
        if self._account.is_bot:
            ids = {line.telegram_id for line in lines if line.telegram_id} - self._seen.keys()
            self._look_up(ids)
            moved = {info.migrated_to for info in self._seen.values() if info.migrated_to}
            self._look_up(moved - self._seen.keys())
        for line in lines:
            lookups.answer(line, self._find(line))

    def _look_up(self, ids: set[int]) -> None:
        self._store(chats.look_up(self._telegram, [Peer(each) for each in sorted(ids)]))

    def _find(self, line: LookupLine) -> ChatInfo | None:
        if line.telegram_id:
            info = self._seen.get(line.telegram_id)
            return self._seen.get(info.migrated_to) if info and info.migrated_to else info
        name = line.username.lower()
        info = next((each for each in self._seen.values() if each.username.lower() == name), None)
        if info is None and self._account.is_bot:
            with _unless_refused():
                info = chats.by_username(self._telegram, name)
                self._store([info] if info else [])
        return info


@contextmanager
def _unless_refused() -> Iterator[None]:
    """One chat that Telegram will not describe does not keep the rest from being read."""
    try:
        yield
    except TelegramError as error:
        if error.outcome.kind not in (Kind.REFUSED, Kind.CHAT_FORBIDDEN):
            raise
