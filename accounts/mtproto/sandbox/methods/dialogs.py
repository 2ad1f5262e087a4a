"""A user account's list of chats, newest first, in pages."""

from typing import NamedTuple

from accounts.mtproto.sandbox.methods import peers
from accounts.mtproto.sandbox.methods.chats import all_read, page_size
from accounts.mtproto.sandbox.methods.registry import Call, method
from accounts.mtproto.sandbox.tl import TL, functions, types
from accounts.mtproto.sandbox.world import history, view


class Top(NamedTuple):
    """A dialog's place in the list, which is also what a client pages by."""

    date: int
    message_id: int
    peer: int
    seq: int = 0  # 0 in a chat with no message yet


@method(functions.messages.GetDialogs, "users")
def get_dialogs(call: Call, request: TL) -> TL:
    tops = [] if request.folder_id else _tops(call)  # nothing is ever archived
    offset = Top(
        request.offset_date, request.offset_id, peers.id_of(call.account, request.offset_peer)
    )
    page = [top for top in tops if not offset.date or top < offset][: page_size(request)]
    fields = {
        "dialogs": [types.Dialog(**all_read(top.peer, top.message_id)) for top in page],
        "messages": [_top_message(call, top) for top in page],
        **call.peers(top.peer for top in page),
    }
    if len(page) == len(tops):
        return types.messages.Dialogs(**fields)
    return types.messages.DialogsSlice(count=len(tops), **fields)


def _tops(call: Call) -> list[Top]:
    joined = (chat for chat in call.world.chats.values() if call.account.id in chat.members)
    tops = {chat.id: Top(chat.created_at, 1, chat.id) for chat in joined}
    latest = call.world.store.execute(
        "SELECT CAST(at AS INT), id, peer, max(seq) FROM messages"
        " WHERE account = ? AND NOT deleted GROUP BY peer",
        (call.account.id,),
    )
    tops |= {top.peer: top for top in map(Top._make, latest) if top.peer > 0 or top.peer in tops}
    return sorted(tops.values(), reverse=True)


def _top_message(call: Call, top: Top) -> TL:
    if message := history.by_seq(call.world, top.seq):
        return call.message(message)
    joined = types.MessageActionChatAddUser(users=[call.account.id])
    peer = view.peer(top.peer)
    return types.MessageService(id=top.message_id, peer_id=peer, date=top.date, action=joined)
