from pyrogram.raw import types

from tests.accounts.mtproto.sandbox.client import buttons, peer, refused, text_to


def test_a_bot_reaches_only_those_who_started_it_and_are_still_there(sandbox, bot):
    [stranger] = sandbox.add_people(1)
    blocker, gone = sandbox.add_people(2, started=bot.id)
    sandbox.block(blocker, bot.id)
    sandbox.delete_people(gone)

    for person, error in [
        (stranger, "PEER_ID_INVALID"),
        (blocker, "USER_IS_BLOCKED"),
        (gone, "INPUT_USER_DEACTIVATED"),
    ]:
        with refused(error):
            bot.send(person)
    sandbox.say(blocker, bot.id, "/start")
    bot.send(blocker)
    assert [message["to"] for message in sandbox.messages(bot.id)] == [blocker]


def test_a_user_account_needs_the_access_hash_of_its_own_login(sandbox, connect, user):
    user.state()
    sandbox.say(42, user.id, "Hi")
    ann = peer(42, user.next_push().users[0].access_hash)
    other_login = connect().log_in_user(sandbox, user.id)

    user.send(ann)
    for client, to in [(user, 42), (other_login, ann)]:
        with refused("PEER_ID_INVALID"):
            client.send(to)
    with refused("REPLY_MARKUP_INVALID"):
        user.send(ann, reply_markup=buttons(b"yes"))


def test_length_is_counted_in_code_points(bot, ann):
    assert bot.send(ann, "🎉" * 4096).id
    for text, error in [("x" * 4097, "MESSAGE_TOO_LONG"), (" \n", "MESSAGE_EMPTY")]:
        with refused(error):
            bot.send(ann, text)


def test_entities_are_in_utf16_units_and_must_fit_the_text(sandbox, bot, ann):
    for offset, length in [(3, 5), (1, 2), (-1, 2), (3, 0)]:
        with refused("ENTITY_BOUNDS_INVALID"):
            bot.send(
                ann, "🎉 Sale", entities=[types.MessageEntityBold(offset=offset, length=length)]
            )
    entities = [
        types.MessageEntityBlockquote(offset=0, length=7),
        types.MessageEntityTextUrl(offset=3, length=4, url="https://example.org"),
    ]
    before = bot.state()
    bot.send(ann, "🎉 Sale", entities=entities)

    assert sandbox.messages(bot.id)[0]["entities"] == [
        {"type": "blockquote", "offset": 0, "length": 7, "url": None},
        {"type": "text_link", "offset": 3, "length": 4, "url": "https://example.org"},
    ]
    assert bot.difference(before).new_messages[0].entities[1] == entities[1]


def test_the_record_holds_text_and_options_as_sent(sandbox, bot, ann):
    text = 'a\x00"b"\\ <c> 🎉'
    bot.send(ann, text, silent=True, no_webpage=True, random_id=-(2**63))

    [message] = sandbox.messages(bot.id, to=ann)
    assert (message["text"], message["random_id"]) == (text, -(2**63))
    flags = [message[name] for name in ("silent", "link_preview", "protected", "edited", "deleted")]
    assert flags == [True, False, False, False, False]
    assert sandbox.messages(bot.id, after=message["seq"]) == []


def test_a_repeated_random_id_gives_the_first_message_even_after_a_block(sandbox, bot, ann):
    first = bot.send(ann, "first", random_id=9)
    sandbox.block(ann, bot.id)

    assert bot.send(ann, "second", random_id=9).updates[0].id == first.id
    assert [message["text"] for message in sandbox.messages(bot.id)] == ["first"]


def test_a_repeat_while_the_first_is_in_flight_is_a_duplicate(sandbox, bot, ann):
    sandbox.settings(latency_ms=1000)

    first, second = bot.together([text_to(ann, random_id=9), text_to(ann, random_id=9)])
    assert first.id
    assert (second.CODE, second.ID) == (500, "RANDOM_ID_DUPLICATE")


def test_ids_count_per_account_in_private_and_per_channel(sandbox, bot):
    people, channel = sandbox.add_people(2, started=bot.id), sandbox.add_chat("channel", bot.id)

    assert [bot.send(person).id for person in people] == [1, 2]
    message_id, update = bot.send(channel).updates
    assert message_id.id == update.message.id == 1
    assert isinstance(update, types.UpdateNewChannelMessage)


def test_posting_needs_the_right_to(sandbox, bot):
    for kind, fields, error in [
        ("channel", {"admins": [bot.id], "rights": {bot.id: []}}, "CHAT_ADMIN_REQUIRED"),
        ("channel", {}, "CHANNEL_PRIVATE"),
        ("channel", {"username": "news"}, "CHAT_WRITE_FORBIDDEN"),
        ("supergroup", {"members": [bot.id], "muted": [bot.id]}, "CHAT_WRITE_FORBIDDEN"),
        ("group", {"members": [bot.id], "read_only": True}, "CHAT_WRITE_FORBIDDEN"),
        ("group", {}, "PEER_ID_INVALID"),
    ]:
        with refused(error):
            bot.send(sandbox.add_chat(kind, **fields))


def test_slow_mode_holds_a_member_but_not_an_administrator(sandbox, user):
    user.state()
    chat = sandbox.add_chat("supergroup", members=[user.id], slow_mode=60)
    group = peer(chat, user.next_push().chats[0].access_hash)

    user.send(group)
    with refused("SLOWMODE_WAIT_X"):
        user.send(group)
    sandbox.change_chat(chat, admins=[user.id])
    user.send(group)
    assert len(sandbox.messages(user.id)) == 2


def test_a_forum_takes_messages_in_its_open_topics(sandbox, bot):
    topics = [{"id": 7, "title": "News"}, {"id": 8, "title": "Old", "closed": True}]
    forum = sandbox.add_chat("supergroup", members=[bot.id], topics=topics)

    bot.send(forum, reply_to=types.InputReplyToMessage(reply_to_msg_id=7))
    for topic, error in [(8, "TOPIC_CLOSED"), (99, "TOPIC_DELETED")]:
        with refused(error):
            bot.send(forum, reply_to=types.InputReplyToMessage(reply_to_msg_id=topic))
    assert [message["forum_topic"] for message in sandbox.messages(bot.id)] == [7]
