from pyrogram.raw import functions, types

from tests.accounts.mtproto.sandbox.client import CHANNEL_BASE, channel, peer, refused


def dialogs(after=None):
    offset = {"offset_date": 0, "offset_id": 0, "offset_peer": types.InputPeerEmpty()}
    if after:
        last = after.messages[-1]
        to = peer(CHANNEL_BASE - last.peer_id.channel_id)
        offset = {"offset_date": last.date, "offset_id": last.id, "offset_peer": to}
    return functions.messages.GetDialogs(**offset, limit=2, hash=0)


def test_dialogs_come_in_pages_and_not_for_bots(sandbox, user, bot):
    chats = [sandbox.add_chat("channel", user.id, quiet=True) for _ in range(5)]
    sandbox.add_chat("channel")
    sandbox.call("POST", "/say-as", {"account": user.id, "to": chats[2], "text": "Newest"})

    pages = [user(dialogs())]
    while pages[-1].dialogs:
        pages.append(user(dialogs(after=pages[-1])))
    found = [CHANNEL_BASE - dialog.peer.channel_id for page in pages for dialog in page.dialogs]
    assert sorted(found) == sorted(chats)
    with refused("BOT_METHOD_INVALID"):
        bot(dialogs())


def test_a_bot_finds_its_rights_in_a_channel_by_name_until_it_is_removed(sandbox, bot):
    chat = sandbox.add_chat("channel", bot.id, username="Daily_News", quiet=True)
    me = functions.channels.GetParticipant(channel=channel(chat), participant=types.InputPeerSelf())

    [found] = bot(functions.contacts.ResolveUsername(username="daily_news")).chats
    assert found.admin_rights.post_messages
    assert bot(me).participant.admin_rights.post_messages
    with refused("USERNAME_NOT_OCCUPIED"):
        bot(functions.contacts.ResolveUsername(username="nobody"))
    sandbox.change_chat(chat, admins=[])
    with refused("CHANNEL_PRIVATE"):
        bot(functions.channels.GetChannels(id=[channel(chat)]))


def test_a_group_that_removed_the_account_is_forbidden(sandbox, bot):
    group = sandbox.add_chat("group", members=[bot.id])
    look_up = functions.messages.GetChats(id=[-group])

    assert isinstance(bot(look_up).chats[0], types.Chat)
    sandbox.change_chat(group, members=[])
    assert isinstance(bot(look_up).chats[0], types.ChatForbidden)


def test_a_user_account_catches_up_on_a_forum_and_reads_its_details(sandbox, user):
    before, topics = user.state(), [{"id": n, "title": f"Topic {n}"} for n in (2, 3, 4)]
    chat = sandbox.add_chat("supergroup", user.id, topics=topics, slow_mode=30)

    difference = user.difference(before)
    assert isinstance(difference.other_updates[0], types.UpdateChannel)
    access_hash = difference.chats[0].access_hash
    full = user(functions.channels.GetFullChannel(channel=channel(chat, access_hash)))
    assert (full.full_chat.slowmode_seconds, full.chats[0].forum) == (30, True)
    page = functions.messages.GetForumTopics(
        peer=peer(chat, access_hash), offset_date=0, offset_id=0, offset_topic=4, limit=1
    )
    assert [topic.title for topic in user(page).topics] == ["Topic 3"]


def test_a_user_account_reads_the_views_of_a_post(sandbox, user):
    user.state()
    chat = sandbox.add_chat("channel", user.id, views=12)
    to = peer(chat, user.next_push().chats[0].access_hash)
    ids = [user.send(to).updates[0].id, 99]

    answer = user(functions.messages.GetMessagesViews(peer=to, id=ids, increment=False))
    assert [each.views for each in answer.views] == [12, None]


def test_group_chatter_is_pushed_but_is_not_inbound(sandbox, bot):
    group = sandbox.add_chat("supergroup", bot.id, quiet=True)
    bot.state()
    sandbox.say(42, bot.id, "Morning", chat=group)

    assert bot.next_push().updates[0].message.from_id.user_id == 42
    assert sandbox.call("GET", f"/inbound?to={bot.id}") == {"messages": []}
    with refused("PEER_ID_INVALID"):
        bot.send(42)
