"""An account's groups and channels, and what it may do there."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from pyrogram import raw

from accounts.mtproto import lookups, loop, peers
from accounts.mtproto.client import Telegram
from accounts.mtproto.outcomes import TelegramError
from accounts.mtproto.values import ChatInfo, ForumTopic, Peer

_PAGE = 100
_ARCHIVE = 1
_BUTTON_ANSWER_LENGTH = 200
_NO_SUCH_NAME = ("USERNAME_NOT_OCCUPIED", "USERNAME_INVALID")


def dialogs(telegram: Telegram) -> Iterator[list[ChatInfo]]:
    """A user account's groups and channels, archived ones too, a page at a time."""
    seen: set[int] = set()
    for folder in (None, _ARCHIVE):
        for page in _dialog_pages(telegram, folder):
            # A page also describes chats that its messages merely mention.
            fresh = {peers.id_of(dialog.peer) for dialog in _chat_dialogs(page)} - seen
            seen |= fresh
            described = (peers.chat_info(chat) for chat in page.chats)
            if chats := [chat for chat in described if chat and chat.id in fresh]:
                yield chats


def _chat_dialogs(page: Any) -> list[Any]:
    return [dialog for dialog in page.dialogs if isinstance(dialog, raw.types.Dialog)]


def _dialog_pages(telegram: Telegram, folder: int | None) -> Iterator[Any]:
    offset = {"offset_date": 0, "offset_id": 0, "offset_peer": raw.types.InputPeerEmpty()}
    while True:
        page = telegram.ask(
            raw.functions.messages.GetDialogs(limit=_PAGE, hash=0, folder_id=folder, **offset)
        )
        yield page
        if not isinstance(page, raw.types.messages.DialogsSlice) or not _chat_dialogs(page):
            return
        before, offset = offset, _offset_after(page)
        if offset == before:
            return


def _offset_after(page: Any) -> dict[str, Any]:
    dates = {
        (peers.id_of(message.peer_id), message.id): message.date
        for message in page.messages
        if not isinstance(message, raw.types.MessageEmpty)
    }
    owners = {user.id: user for user in page.users}
    owners |= {peers.id_of_chat(chat): chat for chat in page.chats}
    tops = [(peers.id_of(dialog.peer), dialog.top_message) for dialog in _chat_dialogs(page)]
    peer_id, message_id = next((top for top in reversed(tops) if top in dates), tops[-1])
    access_hash = getattr(owners.get(peer_id), "access_hash", None) or 0
    return {
        "offset_date": dates.get((peer_id, message_id), 0),
        "offset_id": message_id,
        "offset_peer": peers.input_peer(Peer(peer_id, access_hash)),
    }


def look_up(telegram: Telegram, wanted: Sequence[Peer]) -> list[ChatInfo]:
    """In the order asked. One that is unknown to the account, or closed to it, is left out."""
    return loop.run(lookups.look_up(telegram.connection, wanted))


def by_username(telegram: Telegram, name: str) -> ChatInfo | None:
    """The public group or channel of that name. A person's name gives None."""
    query = raw.functions.contacts.ResolveUsername(username=name.removeprefix("@"))
    try:
        resolved = telegram.ask(query)
    except TelegramError as error:
        if error.outcome.reason in _NO_SUCH_NAME:
            return None
        raise
    chats = {peers.id_of_chat(chat): chat for chat in resolved.chats}
    return peers.chat_info(chats.get(peers.id_of(resolved.peer)))


def slow_mode_seconds(telegram: Telegram, peer: Peer) -> int:
    if not peers.is_channel(peer.id):
        return 0
    full = telegram.ask(raw.functions.channels.GetFullChannel(channel=peers.input_channel(peer)))
    return full.full_chat.slowmode_seconds or 0


def forum_topics(telegram: Telegram, peer: Peer) -> list[ForumTopic]:
    """Telegram lists them for user accounts only."""
    found: dict[int, ForumTopic] = {}
    offset = {"offset_date": 0, "offset_id": 0, "offset_topic": 0}
    while True:
        page = telegram.ask(
            raw.functions.messages.GetForumTopics(
                peer=peers.input_peer(peer), limit=_PAGE, **offset
            )
        )
        topics = [topic for topic in page.topics if isinstance(topic, raw.types.ForumTopic)]
        known = len(found)
        found |= {each.id: ForumTopic(each.id, each.title, bool(each.closed)) for each in topics}
        if len(found) == known or len(found) >= page.count:
            return list(found.values())
        last = topics[-1]
        dates = {message.id: getattr(message, "date", 0) for message in page.messages}
        date = last.date if page.order_by_create_date else dates.get(last.top_message, last.date)
        offset = {"offset_date": date, "offset_id": last.top_message, "offset_topic": last.id}


def views(telegram: Telegram, peer: Peer, message_ids: Sequence[int]) -> dict[int, int]:
    """Views of channel posts by message id, for user accounts. Reading them adds none."""
    counts: dict[int, int] = {}
    for start in range(0, len(message_ids), _PAGE):
        ids = list(message_ids[start : start + _PAGE])
        answer = telegram.ask(
            raw.functions.messages.GetMessagesViews(
                peer=peers.input_peer(peer), id=ids, increment=False
            )
        )
        pairs = zip(ids, answer.views, strict=False)
        counts |= {key: each.views for key, each in pairs if each.views is not None}
    return counts


def answer_button(telegram: Telegram, query_id: int, text: str = "") -> None:
    """Stop the pressed button's spinner. It does not wait, as a failure leaves nothing to do."""
    query = raw.functions.messages.SetBotCallbackAnswer(
        query_id=query_id, cache_time=0, message=text[:_BUTTON_ANSWER_LENGTH] or None
    )

    async def answer() -> None:
        with contextlib.suppress(TelegramError):
            await telegram.connection.ask(query)

    loop.start(answer())
