from pyrogram.raw import functions, types

from tests.accounts.mtproto.sandbox.client import CHANNEL_BASE, refused


def test_what_a_person_writes_is_pushed_and_kept_for_catching_up(sandbox, bot):
    before = bot.state()
    sandbox.add_people([{"id": 8000000001, "first_name": "Ann", "language_code": "es"}])
    [message_id] = sandbox.say(8000000001, bot.id, "/start")

    pushed = bot.next_push()
    assert (pushed.updates[0].pts, pushed.updates[0].message.id) == (before.pts + 1, message_id)
    assert (pushed.users[0].first_name, pushed.users[0].lang_code) == ("Ann", "es")
    difference = bot.difference(before)
    assert [message.message for message in difference.new_messages] == ["/start"]
    assert isinstance(bot.difference(difference.state), types.updates.DifferenceEmpty)
    [inbound] = sandbox.call("GET", f"/inbound?to={bot.id}")["messages"]
    assert (inbound["from"], inbound["text"]) == (8000000001, "/start")


def test_an_accounts_own_send_is_replayed_with_its_random_id(sandbox, bot, ann):
    before = bot.state()
    sent = bot.send(ann, random_id=77)

    difference = bot.difference(before)
    assert sent.pts == difference.state.pts == before.pts + 1
    assert difference.other_updates == [types.UpdateMessageID(id=sent.id, random_id=77)]
    assert difference.new_messages[0].out
    assert [(m["id"], m["to"], m["entities"]) for m in sandbox.messages(bot.id)] == [
        (sent.id, ann, [])
    ]


def test_slices_give_messages_and_blocks_once_and_in_order(sandbox, bot, ann):
    sandbox.settings(difference_slice=1)
    state, seen = bot.state(), []
    sandbox.say(ann, bot.id, "one")
    sandbox.block(ann, bot.id)
    sandbox.say(ann, bot.id, "two")

    while not isinstance(part := bot.difference(state), types.updates.DifferenceEmpty):
        seen += [m.message for m in part.new_messages] + [u.stopped for u in part.other_updates]
        state = getattr(part, "intermediate_state", None) or part.state
    assert seen == ["one", True, False, "two"]


def test_forgotten_updates_make_the_difference_too_long(sandbox, bot, ann):
    state = bot.state()
    sandbox.say(ann, bot.id, "lost")
    sandbox.call("POST", "/forget", {"account": bot.id})
    sandbox.say(ann, bot.id, "kept")

    too_long = bot.difference(state)
    assert isinstance(too_long, types.updates.DifferenceTooLong)
    state.pts = too_long.pts
    assert [message.message for message in bot.difference(state).new_messages] == ["kept"]
    state.pts += 100
    with refused("PERSISTENT_TIMESTAMP_INVALID"):
        bot.difference(state)


def test_a_lost_push_shows_as_a_gap(sandbox, bot, ann):
    before = bot.state()
    sandbox.settings(lose_pushes=True)
    sandbox.say(ann, bot.id, "lost")
    sandbox.settings(lose_pushes=False)
    sandbox.say(ann, bot.id, "pushed")

    assert bot.next_push().updates[0].pts == before.pts + 2


def test_a_connection_that_only_invokes_without_updates_gets_none(sandbox, bot, ann):
    quietly = functions.InvokeWithoutUpdates(query=functions.updates.GetState())
    bot(quietly)
    sandbox.say(ann, bot.id, "unheard")
    assert not sandbox.account(bot.id)["subscribed"]

    bot.state()
    sandbox.say(ann, bot.id, "heard")
    assert bot.next_push().updates[0].message.message == "heard"


def test_an_edit_and_an_attachment_arrive_as_the_person_made_them(sandbox, bot, ann):
    before = bot.state()
    [first] = sandbox.say(ann, bot.id, "Helo")
    sandbox.say(ann, bot.id, "Hello", edit=first)
    sandbox.say(ann, bot.id, media="voice", reply_to=first)

    difference = bot.difference(before)
    [edit], voice = difference.other_updates, difference.new_messages[-1]
    assert (edit.message.id, edit.message.message) == (first, "Hello")
    assert edit.message.edit_date
    assert voice.media.voice
    assert voice.reply_to.reply_to_msg_id == first


def test_what_the_owner_writes_from_their_own_app_is_an_outgoing_update(sandbox, user):
    user.state()
    sandbox.call("POST", "/say-as", {"account": user.id, "to": 42, "text": "By hand"})

    message = user.next_push().updates[0].message
    assert (message.out, message.peer_id.user_id) == (True, 42)
    assert sandbox.messages(user.id) == []
    assert sandbox.call("GET", f"/conversation?account={user.id}&person=42")["messages"][0]["out"]


def test_a_bot_learns_by_qts_that_it_joined_and_left_a_channel(sandbox, bot):
    before = bot.state()
    sandbox.add_chat("channel", bot.id, quiet=True)
    chat = sandbox.add_chat("channel", bot.id)
    sandbox.change_chat(chat, admins=[])

    joined, left = bot.difference(before).other_updates
    assert (joined.qts, joined.channel_id) == (before.qts + 1, CHANNEL_BASE - chat)
    assert joined.new_participant.admin_rights.post_messages
    assert left.new_participant is None
    assert bot.next_push().chats[0].admin_rights.post_messages
    assert isinstance(bot.next_push().chats[0], types.ChannelForbidden)


def test_an_upgraded_group_points_to_its_successor_and_takes_no_more(sandbox, bot):
    group = sandbox.add_chat("group", bot.id)
    before = bot.state()
    sandbox.call("POST", f"/chats/{group}/upgrade", {"new_id": -1002500000001})

    difference = bot.difference(before)
    assert difference.new_messages[0].action.channel_id == 2500000001
    old = next(chat for chat in difference.chats if chat.id == -group)
    assert old.migrated_to.channel_id == 2500000001
    with refused("CHAT_ID_INVALID"):
        bot.send(group)
    bot.send(-1002500000001)
    assert [message["to"] for message in sandbox.messages(bot.id)] == [-1002500000001]
