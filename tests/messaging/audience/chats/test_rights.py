def test_a_bot_learns_of_a_channel_from_its_update(api, bot, sandbox, workers):
    sandbox.add_chat("channel", bot.telegram_id, id=-1002500000001, title="News")
    workers.drain(until=lambda: api.every("chats/"))
    (chat,) = api.every("chats/?can_post=true")
    assert (chat["telegram_id"], chat["title"], chat["kind"]) == (-1002500000001, "News", "channel")
