"""Whom a request names, and whether the caller may write there."""

import math
import time

from accounts.mtproto.sandbox.errors import RpcError, require
from accounts.mtproto.sandbox.methods.registry import Call
from accounts.mtproto.sandbox.tl import TL, types
from accounts.mtproto.sandbox.world import people
from accounts.mtproto.sandbox.world.records import CHANNEL_BASE, Account, Chat


def id_of(account: Account, peer: TL) -> int:
    """The Bot API id of an input peer, user or channel; 0 for none."""
    if hasattr(peer, "user_id"):
        return max(int(peer.user_id), 0)
    if hasattr(peer, "channel_id"):
        return CHANNEL_BASE - int(peer.channel_id) if 0 < peer.channel_id < -CHANNEL_BASE else 0
    if hasattr(peer, "chat_id"):
        return -int(peer.chat_id) if 0 < peer.chat_id < -CHANNEL_BASE else 0
    return account.id if isinstance(peer, types.InputPeerSelf | types.InputUserSelf) else 0


def named_by(account: Account, request: TL) -> int:
    return id_of(account, getattr(request, "peer", None) or getattr(request, "channel", None))


def resolve(call: Call, peer: TL) -> int:
    """The id, provided that this login can address it."""
    peer_id = id_of(call.account, peer)
    error = "CHANNEL_INVALID" if peer_id < CHANNEL_BASE else "PEER_ID_INVALID"
    require(peer_id > 0 or peer_id in call.world.chats, error)
    access_hash = getattr(peer, "access_hash", None)
    if access_hash is not None and not (call.account.bot and access_hash == 0):
        require(access_hash == call.key.access_hash(peer_id), error)
    return peer_id


def visible_chat(call: Call, peer: TL) -> Chat:
    chat = call.world.chats.get(resolve(call, peer))
    if chat is None:
        raise RpcError("PEER_ID_INVALID")
    _check_visible(call, chat)
    return chat


def _check_visible(call: Call, chat: Chat) -> None:
    account = call.account
    if account.id in chat.members:
        return
    if chat.is_channel:
        require(chat.username and account.id not in chat.former_members, "CHANNEL_PRIVATE")
    else:
        require(account.id in chat.former_members, "PEER_ID_INVALID")


def check_writable(call: Call, peer: int) -> Chat | None:
    """The chat, or None for a person."""
    account, chat = call.account, call.world.chats.get(peer)
    if chat is not None:
        _check_may_post(call, chat)
    elif peer == account.id:
        require(not account.bot, "USER_IS_BOT")
    else:
        dialog = people.dialog(call.world, account, peer)
        if dialog is None:
            raise RpcError("PEER_ID_INVALID")
        require(not dialog.deleted, "INPUT_USER_DEACTIVATED")
        require(not dialog.blocked, "USER_IS_BLOCKED")
        require(not account.restricted, "PEER_FLOOD")
    return chat


def _check_may_post(call: Call, chat: Chat) -> None:
    _check_visible(call, chat)
    member = chat.members.get(call.account.id)
    if member is None or member.muted:
        raise RpcError("CHAT_WRITE_FORBIDDEN")
    require(not chat.migrated_to, "CHAT_ID_INVALID")
    require(not call.account.restricted, "USER_BANNED_IN_CHANNEL")
    if chat.kind == "channel":
        require("post_messages" in member.rights, "CHAT_ADMIN_REQUIRED")
    else:
        require(member.admin or not chat.read_only, "CHAT_WRITE_FORBIDDEN")


def check_slow_mode(call: Call, chat: Chat) -> None:
    """Administrators and bots are exempt."""
    account = call.account
    if chat.slow_mode and not account.bot and not chat.members[account.id].admin:
        left = chat.last_posts.get(account.id, 0) + chat.slow_mode - time.time()
        require(left <= 0, f"SLOWMODE_WAIT_{math.ceil(left)}")
