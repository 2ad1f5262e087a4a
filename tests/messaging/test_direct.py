import pytest

from accounts.workspaces.models import Plan
from messaging.audience.models import Subscription, Topic, TopicChoice
from messaging.models import Delivery, Mailing
from tests.support.api import problem


@pytest.fixture
def person(bot, subscribe):
    return subscribe(bot, [{"id": 8_000_000_001, "first_name": "Inés"}])[0]


@pytest.fixture
def body(bot, person):
    return {"account": bot.pk, "telegram_id": person.telegram_id, "message": {"text": "Shipped"}}


def test_a_message_arrives_and_shows_its_id(api, body, bot, sandbox, workers):
    response = api.post("messages/", body | {"reference": "order-7"})
    assert response.status_code == 202

    workers.drain()

    (arrived,) = sandbox.messages(bot.telegram_id)
    shown = api.get(f"messages/{response.json()['id']}/").json()
    assert (shown["status"], shown["message_id"]) == ("sent", arrived["id"])
    assert api.every("messages/?reference=order-7") == [shown]


def test_a_template_is_filled_in_for_a_contact_named_by_the_customers_id(
    api, bot, person, sandbox, workers
):
    person.external_id = "user-1"
    person.save()
    message = {"text": "<b>{{ first_name }}</b>: {{ order }}", "format": "html"}
    template = api.post("templates/", {"name": "T", "message": message, "variables": ["order"]})
    given = {"template": template.json()["id"], "variables": {"order": "<i>7</i>"}}

    api.post("messages/", {"account": bot.pk, "external_id": "user-1", **given})
    workers.drain()

    assert [m["text"] for m in sandbox.messages(bot.telegram_id)] == ["Inés: <i>7</i>"]


@pytest.mark.parametrize(
    ("change", "status", "expected"),
    [
        ({"telegram_id": 42}, 409, ("telegram_id", "not_subscribed")),
        ({"telegram_id": "4.2e9"}, 400, ("telegram_id", "invalid_telegram_id")),
        ({"message": {"text": " "}}, 400, ("message.text", "empty")),
        ({"message": {"text": "x" * 4097}}, 400, ("message.text", "too_long")),
        ({"message": {"text": "x" * 4093 + "{{ first_name }}"}}, 400, ("message.text", "too_long")),
        ({"message": {"text": "{{ order }}"}}, 400, ("message.text", "unknown_variable")),
        ({"variables": {"order": [1]}}, 400, ("variables.order", "invalid")),
        ({"expires_at": "2020-01-01T00:00Z"}, 400, ("expires_at", "in_the_past")),
        ({"template": 1}, 400, ("message", "required")),
    ],
)
def test_bad_input_names_its_field_and_stores_nothing(api, body, change, status, expected):
    assert problem(api.post("messages/", body | change), status) == expected
    assert not Mailing.objects.exists()


def test_a_transactional_topic_never_passes_a_stop_or_leaving_it(api, body, person, workspace):
    topic = Topic.objects.create(workspace=workspace, name="Orders", transactional=True)
    body["topic"] = topic.pk
    TopicChoice.objects.create(workspace=workspace, topic=topic, contact=person, joined=False)
    assert problem(api.post("messages/", body), 409) == ("telegram_id", "left_topic")

    Subscription.objects.update(status="stopped")
    assert problem(api.post("messages/", body), 409) == ("telegram_id", "stopped")


def test_the_message_past_the_quota_is_refused(api, body, workspace):
    workspace.plan = Plan.objects.create(name="Tiny", monthly_messages=1)
    workspace.save()
    assert api.post("messages/", body).status_code == 202

    assert problem(api.post("messages/", body), 402) == ("message", "quota_exhausted")
    assert Delivery.objects.count() == 1


def test_a_batch_sends_what_it_may_and_says_why_not_the_rest(api, body):
    response = api.post("messages/batch/", {"messages": [body, body | {"telegram_id": 42}, body]})

    first, refused, last = response.json()["results"]
    assert (refused["id"], refused["error"]["code"]) == (None, "not_subscribed")
    assert [first["id"], last["id"]] == sorted(Delivery.objects.values_list("pk", flat=True))
