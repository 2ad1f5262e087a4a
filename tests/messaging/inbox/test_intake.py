from messaging.inbox.models import Conversation


def test_a_message_and_its_reply_are_read_through_the_api(bot, sandbox, hear, api):
    sandbox.say(42, bot.telegram_id, "/start")
    sandbox.say(42, bot.telegram_id, "Where is my order?")
    hear(bot)
    [found] = api.every("conversations/?telegram_id=42&q=ord&unanswered=true")
    path = f"conversations/{found['id']}/messages/"

    assert api.post(path, {"text": "On its way {{ x }}"}).status_code == 202
    hear(bot)

    shown = [(each["direction"], each["text"], each["status"]) for each in api.every(path)]
    assert [each for each in shown if each[0] == "in"] == [
        ("in", "/start", None),
        ("in", "Where is my order?", None),
    ]
    assert shown[-1] == ("out", "On its way {{ x }}", "sent")
    assert sandbox.messages(bot.telegram_id)[-1]["text"] == "On its way {{ x }}"
    assert Conversation.objects.get().waiting_since is None
