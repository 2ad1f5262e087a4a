from standardwebhooks import Webhook

from accounts.workspaces.console import url_of
from accounts.workspaces.webhooks.models import Call, Endpoint
from tests.support.receiver import deliver_webhooks

NEW = "/admin/webhooks/endpoint/new/"


def test_an_owner_adds_tests_mends_and_deletes_a_webhook(console, receiver):
    wanted = {"url": f"{receiver.url}/wrong", "kinds": ["delivery.*"], "enabled": "on"}
    receiver.answers["/wrong"] = 404, {}, b"<b>No such page</b>"
    console.post(NEW, wanted)
    endpoint = Endpoint.objects.get()

    console.post(url_of(endpoint, "test"))
    deliver_webhooks()
    call = Call.objects.get()
    assert "404 &lt;b&gt;No such page" in console.get(url_of(endpoint)).text
    assert "404 &lt;b&gt;No such page" in console.get(url_of(call)).text
    assert url_of(call) in console.get(url_of(endpoint, "log"), follow=True).text

    console.post(url_of(endpoint, "alter"), wanted | {"url": receiver.url})
    secret = console.post(url_of(endpoint, "rotate"), {"overlap_hours": 0}).context["secret"]
    console.post(url_of(call, "replay"))
    deliver_webhooks()
    request = receiver.received[-1]
    assert request.path == "/"
    assert Webhook(secret).verify(request.body, request.headers)["type"] == "webhook.test"

    console.post(url_of(endpoint, "delete"), {"post": "yes"})
    assert not Endpoint.objects.exists()
    assert console.get(url_of(call)).status_code == 404


def test_a_private_address_is_explained_on_the_form(console):
    response = console.post(NEW, {"url": "http://localhost/", "kinds": ["*"]})

    assert "private address" in response.context["form"].errors["url"][0]
    assert not Endpoint.objects.exists()
