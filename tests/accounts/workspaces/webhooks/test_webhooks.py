import threading
from datetime import timedelta

import pytest
import time_machine
from django.core.management import call_command
from django.db import connection, transaction
from django.db.models.functions import Now
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from accounts import keyring
from accounts.workspaces import sql
from accounts.workspaces.models import Alert, Event
from accounts.workspaces.webhooks import calls, dispatcher, endpoints, throttle
from accounts.workspaces.webhooks.models import Call, Endpoint
from tests.support.api import Api, problem
from tests.support.receiver import deliver_webhooks


@pytest.fixture
def add(api, receiver):
    def add(path="/", kinds=("link.clicked",)):
        response = api.post("webhooks/", {"url": receiver.url + path, "kinds": kinds})
        assert response.status_code == 201, response.content
        return response.json()

    return add


@pytest.fixture
def happen(workspace):
    def happen(kind="link.clicked", times=1, workspace=workspace, **data):
        return Event._base_manager.bulk_create(
            Event(workspace=workspace, kind=kind, subject_id=7, contact_id=3, data=data)
            for _ in range(times)
        )

    return happen


def log_of(api, hook):
    return api.every(f"webhooks/{hook['id']}/calls/")


def verified(secret, request):
    return Webhook(secret).verify(request.body, request.headers)


def test_an_event_arrives_once_and_verifies(api, add, happen, receiver):
    hook = add()
    (event,) = happen(reference="pedido-ñ-🎉")
    deliver_webhooks()
    deliver_webhooks()

    (request,) = receiver.received
    payload = verified(hook["secret"], request)
    assert (payload["type"], request.headers["webhook-id"]) == ("link.clicked", f"evt_{event.pk}")
    assert payload["data"] == {"id": 7, "contact": 3, "reference": "pedido-ñ-🎉"}
    (call,) = log_of(api, hook)
    assert (call["status"], call["attempts"][0]["status"]) == ("delivered", 204)


def test_an_endpoint_gets_only_its_kinds_and_its_workspace(add, happen, receiver, other_workspace):
    add("/some", ["campaign.*", "delivery.failed"])
    add("/all", ["*"])
    for kind in ("campaign.paused", "delivery.sent", "delivery.failed"):
        happen(kind)
    happen("campaign.done", workspace=other_workspace)
    deliver_webhooks()

    some = {event["type"] for event in receiver.events("/some")}
    assert some == {"campaign.paused", "delivery.failed"}
    everything = {event["type"] for event in receiver.events("/all")}
    assert everything == {*some, "delivery.sent", "webhook.created"}


def test_deliveries_are_wanted_only_while_a_kind_covers_them(api, add):
    hook = add()
    for kinds, wanted in (["delivery.sent"], True), (["campaign.*"], False), (["*"], True):
        api.patch(f"webhooks/{hook['id']}/", {"kinds": kinds})
        assert Endpoint.objects.get().wants_deliveries is wanted


def test_an_event_that_commits_after_a_later_one_is_not_missed(add, happen, receiver):
    add()
    written, commit = threading.Event(), threading.Event()

    def write_slowly():
        with transaction.atomic():
            happen(order=1)
            written.set()
            commit.wait()
        connection.close()

    writer = threading.Thread(target=write_slowly)
    writer.start()
    written.wait()
    happen(order=2)
    deliver_webhooks()
    commit.set()
    writer.join()
    deliver_webhooks()

    assert [event["data"]["order"] for event in receiver.events()] == [2, 1]


def test_a_failing_call_is_retried_for_over_a_day_and_can_be_replayed(api, add, happen, receiver):
    hook = add()
    receiver.answers["/"] = 500, {}, b"Out of\x00 order \xff"
    happen()
    waited = timedelta()
    deliver_webhooks()
    while due_at := Call.objects.get().due_at:
        assert dispatcher.dispatch() == []
        waited += due_at - timezone.now()
        Call.objects.update(due_at=Now())
        deliver_webhooks()

    (call,) = log_of(api, hook)
    assert waited > timedelta(days=1)
    assert (call["status"], len(call["attempts"])) == ("failed", 11)
    assert call["attempts"][0]["error"].startswith("Out of order")
    assert Alert.objects.get().resolved_at is None

    receiver.answers.clear()
    assert api.post(f"webhooks/{hook['id']}/replay/").json() == {"calls": 1}
    deliver_webhooks()

    assert log_of(api, hook)[0]["status"] == "delivered"
    assert len({request.headers["webhook-id"] for request in receiver.received}) == 1
    assert Alert.objects.get().resolved_at is not None


def test_a_redirect_is_a_failure_and_is_not_followed(api, add, happen, receiver):
    hook = add()
    receiver.answers["/"] = 307, {"Location": "/elsewhere"}, b""
    happen()
    deliver_webhooks()

    assert [request.path for request in receiver.received] == ["/"]
    assert log_of(api, hook)[0]["status"] == "pending"


def test_gone_disables_the_endpoint_until_it_is_enabled(api, add, happen, receiver):
    path = f"webhooks/{add()['id']}/"
    receiver.answers["/"] = 410, {}, b""
    happen()
    deliver_webhooks()
    happen()

    assert api.get(path).json()["enabled"] is False
    assert Call.objects.count() == 1
    assert "410" in Alert.objects.get().message
    assert problem(api.post(f"{path}test/"), 409) == ("", "webhook_disabled")
    assert api.patch(path, {"enabled": True}).json()["enabled"] is True
    assert Alert.objects.get().resolved_at is not None


def test_a_test_event_goes_to_that_endpoint_alone_and_can_be_replayed(api, add, receiver):
    hook = add()
    add("/other", ["*"])
    call = api.post(f"webhooks/{hook['id']}/test/").json()
    deliver_webhooks()
    assert api.post(f"webhooks/{hook['id']}/calls/{call['id']}/replay/").status_code == 202
    deliver_webhooks()

    assert [event["type"] for event in receiver.events()] == ["webhook.test"] * 2
    assert "webhook.test" not in [event["type"] for event in receiver.events("/other")]


def test_both_secrets_sign_until_the_overlap_ends(api, add, happen, receiver):
    hook = add()
    new = api.post(f"webhooks/{hook['id']}/rotate/").json()["secret"]
    happen()
    deliver_webhooks()
    assert verified(hook["secret"], receiver.received[0]) == verified(new, receiver.received[0])

    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        happen()
        deliver_webhooks()
        assert verified(new, receiver.received[1])
        with pytest.raises(WebhookVerificationError):
            verified(hook["secret"], receiver.received[1])


def test_a_secret_is_stored_encrypted_and_a_lost_one_raises_an_alert(api, add, happen, settings):
    hook = add()
    assert hook["secret"].encode() not in bytes(Endpoint.objects.get().sealed_secret)
    assert "secret" not in api.get(f"webhooks/{hook['id']}/").json()

    settings.VAULT_KEYS = keyring.new_line()
    happen()
    deliver_webhooks()

    assert "Rotate" in Alert.objects.get().message
    assert api.post(f"webhooks/{hook['id']}/rotate/").json()["old_secret_until"] is None


def test_slow_endpoints_hold_up_neither_another_nor_the_database(add, happen, receiver):
    """There are more of them than the pool has connections."""
    waiting, quick, release = threading.Semaphore(0), threading.Event(), threading.Event()

    def stall(_handler):
        waiting.release()
        release.wait()
        return 200, {}, b""

    receiver.answers = {"/slow": stall, "/": lambda _: quick.set() or (200, {}, b"")}
    for _ in range(14):
        add("/slow")
    add(kinds=["message.received"])
    happen()
    threads = dispatcher.dispatch()
    try:
        assert all(waiting.acquire(timeout=10) for _ in range(14))
        happen("message.received")
        (only_new,) = dispatcher.dispatch()
        only_new.join()
        assert quick.is_set()
    finally:
        release.set()
        for thread in threads:
            thread.join()
    assert set(Call.objects.values_list("status", flat=True)) == {"delivered"}


def test_an_endpoint_that_never_answers_times_out(api, add, happen, receiver, settings):
    settings.WEBHOOK_SECONDS = 0.05
    release = threading.Event()
    receiver.answers["/"] = lambda _: release.wait() and None
    hook = add()
    happen()
    deliver_webhooks()
    release.set()

    assert "in time" in log_of(api, hook)[0]["attempts"][0]["error"]


def test_a_reply_overtakes_a_campaigns_backlog_and_all_arrive(add, happen, receiver):
    add(kinds=["delivery.*", "message.received"])
    happen("delivery.sent", times=250, campaign=1)
    (reply,) = happen("message.received")

    assert calls.due(Endpoint.objects.get(), 1)[0].message_id == f"evt_{reply.pk}"
    deliver_webhooks()
    assert len({event["id"] for event in receiver.events()}) == len(receiver.received) == 251


def test_a_dead_endpoints_backlog_is_not_run_through(add, happen, receiver):
    add()
    receiver.answers["/"] = 503, {}, b""
    happen(times=500)
    deliver_webhooks()
    deliver_webhooks()

    assert 0 < len(receiver.received) <= 200


def test_calls_resume_when_a_dead_couriers_hold_lapses(add, happen, receiver):
    add()
    happen()
    Endpoint.objects.update(held_until=timezone.now() + timedelta(seconds=20))
    assert dispatcher.dispatch() == []

    Endpoint.objects.update(held_until=Now())
    deliver_webhooks()
    assert len(receiver.received) == 1


def test_a_backlog_yields_only_when_no_core_is_spare():
    start = throttle.Reading(clock=0, own=0, idle=0)

    assert throttle.pause_between(start, throttle.Reading(1, 0.05, 1.5), cores=2) == 0
    busy = throttle.pause_between(start, throttle.Reading(1, 0.05, 0.2), cores=2)
    assert busy == pytest.approx(0.95)


def test_private_addresses_are_refused_on_saving_and_on_calling(
    api, add, happen, receiver, settings
):
    hook = add()
    settings.ALLOW_PRIVATE_ADDRESSES = False
    happen()
    deliver_webhooks()

    assert receiver.received == []
    assert "private address" in log_of(api, hook)[0]["attempts"][0]["error"]
    refused = api.post("webhooks/", {"url": receiver.url, "kinds": ["*"]})
    assert problem(refused) == ("url", "private_address")


def test_a_mistyped_kind_and_one_webhook_too_many_are_refused(api, add, receiver):
    wanted = {"url": receiver.url, "kinds": ["delivery.send"]}
    assert problem(api.post("webhooks/", wanted)) == ("kinds", "unknown_kind")

    for _ in range(endpoints.MAX_ENDPOINTS):
        add()
    assert problem(api.post("webhooks/", wanted | {"kinds": ["*"]}), 409)[1] == "too_many_webhooks"


def test_calls_go_with_their_events(add, happen):
    add()
    happen()
    assert Call.objects.exists()

    sql.run("DELETE FROM workspaces_event WHERE contact_id = 3")
    assert not Call.objects.exists()


def test_a_deleted_endpoint_is_called_no_more(api, add, happen, receiver):
    hook = add()
    happen()
    assert api.delete(f"webhooks/{hook['id']}/").status_code == 204
    deliver_webhooks()

    assert receiver.received == []


def test_pruning_drops_old_calls_and_delivery_events_but_not_the_audit_log(add, happen):
    add(kinds=["delivery.*", "campaign.*"])
    happen("delivery.sent")
    happen("campaign.paused")
    long_ago = timezone.now() - timedelta(days=31)
    Event.objects.update(at=long_ago)
    Call.objects.update(created_at=long_ago)
    happen("delivery.failed")

    assert calls.prune() is False
    assert [call.event.kind for call in Call.objects.all()] == ["delivery.failed"]
    kept = set(Event.objects.values_list("kind", flat=True))
    assert "campaign.paused" in kept
    assert "delivery.sent" not in kept


def test_another_workspace_finds_nothing(api, other_api, add):
    path = f"webhooks/{add()['id']}/"
    call = f"{path}calls/{api.post(f'{path}test/').json()['id']}/"
    posts = [f"{path}test/", f"{path}rotate/", f"{path}replay/", f"{call}replay/"]
    answers = [
        *map(other_api.get, [path, f"{path}calls/", call]),
        *map(other_api.post, posts),
        other_api.patch(path, {"enabled": False}),
        other_api.delete(path),
    ]

    assert {answer.status_code for answer in answers} == {404}
    assert other_api.every("webhooks/") == []


def test_the_alert_stays_until_every_failed_call_is_replayed(api, add, happen, receiver, settings):
    settings.WEBHOOK_RETRY_SECONDS = []
    hook = add()
    receiver.answers["/"] = 500, {}, b""
    happen(times=2)
    deliver_webhooks()
    failed = log_of(api, hook)
    receiver.answers.clear()
    api.post(f"webhooks/{hook['id']}/test/")

    for call in failed:
        deliver_webhooks()
        assert Alert.objects.get().resolved_at is None
        api.post(f"webhooks/{hook['id']}/calls/{call['id']}/replay/")
    assert Alert.objects.get().resolved_at is not None


def test_a_secret_outlasts_a_new_secret_key_and_a_rotation(api, add, happen, receiver, settings):
    hook, new = add(), keyring.new_line()
    second = api.post(f"webhooks/{hook['id']}/rotate/").json()["secret"]
    settings.VAULT_KEYS = f"{new} {settings.VAULT_KEYS}"
    call_command("rotate_keys")
    settings.VAULT_KEYS, settings.SECRET_KEY = new, "another"
    happen()
    deliver_webhooks()

    assert verified(hook["secret"], receiver.received[0]) == verified(second, receiver.received[0])


def test_revoking_a_key_names_the_webhooks_whose_address_it_set(api, add, workspace, receiver):
    leaked = Api(workspace)
    redirected, described = add("/a")["id"], add("/b")["id"]
    made = leaked.post("webhooks/", {"url": receiver.url, "kinds": ["*"]}).json()["id"]
    leaked.patch(f"webhooks/{redirected}/", {"url": f"{receiver.url}/elsewhere"})
    leaked.patch(f"webhooks/{described}/", {"description": "Orders"})

    api.post(f"keys/{leaked.key.pk}/revoke/")
    unresolved = Alert.objects.filter(resolved_at=None).values_list("key", flat=True)
    assert set(unresolved.all()) == {f"webhook:{pk}:revoked_key" for pk in (made, redirected)}

    api.delete(f"webhooks/{made}/")
    assert set(unresolved.all()) == {f"webhook:{redirected}:revoked_key"}
