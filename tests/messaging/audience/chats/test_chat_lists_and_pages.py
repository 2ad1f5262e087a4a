from django.urls import reverse

from accounts.workspaces.console import url_of
from messaging.audience.chats import syncs
from messaging.audience.chats.models import Chat, ChatList
from tests.support.api import problem
from tests.support.campaigns import channel


def test_chats_are_saved_in_lists_through_the_api(api, other_api, sender):
    first, second, third = (channel(sender).pk for _ in range(3))
    made = api.post("chat-lists/", {"name": "Ours", "chats": [first, second]})
    path = f"chat-lists/{made.json()['id']}/"
    changed = api.post(f"{path}chats/", {"add": [third], "remove": [first]})
    assert sorted(changed.json()["chats"]) == [second, third]
    assert sorted(api.patch(path, {"name": "Mine"}).json()["chats"]) == [second, third]
    assert api.patch(path, {"chats": [first]}).json()["chats"] == [first]
    assert problem(api.post("chat-lists/", {"name": "Mine"}), 409) == ("name", "exists")
    assert problem(other_api.post("chat-lists/", {"name": "A", "chats": [first]}))[0] == "chats"
    assert api.delete(path).status_code == 204
    assert (ChatList.objects.count(), Chat.objects.count()) == (0, 3)


def test_staff_make_a_list_in_the_console(console, sender):
    chat = channel(sender)
    form = {"name": "Ours", "chats": [chat.pk]}
    page = console.post(reverse("admin:chats_chatlist_add"), form, follow=True)
    assert list(ChatList.objects.get().chats.all()) == [chat]
    assert "Can post" in page.text
    assert "Ours" in console.get(url_of(chat)).text


def test_staff_paste_chats_and_see_each_result(console, bot, sandbox, workers):
    sandbox.add_chat("channel", bot.telegram_id, username="news", title="<b>News", quiet=True)
    address = reverse("admin:chats_chat_paste")
    assert "at most 200" in console.post(address, {"account": bot.pk, "text": "-5\n" * 201}).text
    started = console.post(address, {"account": bot.pk, "text": "@news\n<i>what is this"})
    workers.drain()
    results = console.get(started.url).text
    assert "&lt;b&gt;News" in results
    assert "the account may post there" in results
    assert "Not an id" in results

    console.post(reverse("admin:chats_chat_sync"), {"account": bot.pk})
    assert syncs.of(bot).pending
    assert "&lt;b&gt;News" in console.get(reverse("admin:chats_chat_changelist") + "?q=news").text
