import pytest

from accounts import logins, tasks, vault
from accounts.models import Account, Holding, Login, Secret
from accounts.workspaces import shared_redis
from accounts.workspaces.models import Alert, Event, Plan
from messaging.audience.models import Subscription
from tests.support.api import problem
from tests.support.sending import mail
from tests.support.workers import wait_for

LOG_IN = "auth.importBotAuthorization"


@pytest.fixture
def impatient(settings, telegram_is_the_sandbox):
    """Requests do not wait for a worker, and the test runs the jobs when it chooses."""
    settings.LOGIN_WAIT_SECONDS = 0
    settings.LOGIN_POLL_SECONDS = 0.02


def post(api, token, **fields):
    return api.post("accounts/", {"bot_token": token, **fields})


def shown(api, account_id):
    return api.get(f"accounts/{account_id}/").json()


def test_a_token_connects_its_bot_at_its_own_data_centre(api, sandbox, working):
    bot = sandbox.new_bot(dc=4)

    response = post(api, f" {bot.token}\n")

    assert response.status_code == 201
    (account,) = api.every("accounts/")
    assert account == response.json()
    expected = {"kind": "bot", "status": "active", "telegram_id": bot.id, "username": bot.username}
    assert account.items() >= expected.items()
    assert [secret.name for secret in Secret.objects.all()] == [vault.SESSION]
    assert api.get("usage/").json()["accounts"]["used"] == 1


@pytest.mark.parametrize(
    ("token", "code"),
    [
        ("hello", "invalid_token"),
        ("12345:short", "invalid_token"),
        ("", "blank"),
        ("1:" + "a" * 300, "max_length"),
        ("12345:" + "a" * 35, "wrong_token"),
    ],
)
def test_a_bad_token_is_named_and_leaves_nothing(api, working, token, code):
    assert problem(post(api, token)) == ("bot_token", code)
    left = [model for model in (Account, Login, Secret, Holding) if model.objects.exists()]
    assert left == []
    assert not Event.objects.filter(kind__startswith="account.").exists()


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "bot_token"),
        ({"phone": "+34600123456", "qr": True}, "qr"),
        ({"phone": "+34600123456", "send_only": True}, "send_only"),
        ({"phone": "0600 123 456"}, "phone"),
    ],
)
def test_one_way_to_log_in_must_be_chosen(api, impatient, body, field):
    assert problem(api.post("accounts/", body))[0] == field


def test_without_credentials_or_a_key_the_refusal_says_what_to_set(api, settings):
    token = "12345:" + "a" * 35
    assert "TELEGRAM_API_ID" in post(api, token).json()["detail"]

    settings.TELEGRAM_API_ID, settings.TELEGRAM_API_HASH, settings.VAULT_KEYS = 1, "a" * 32, ""

    assert "PREGON_KEYS" in post(api, token).json()["detail"]
    assert not Account.objects.exists()


def test_the_sweep_finds_a_login_whose_wake_up_was_lost(api, sandbox, workers, impatient):
    response = post(api, sandbox.new_bot().token)
    assert (response.status_code, response.json()["status"]) == (201, "connecting")
    shared_redis.client().flushdb()

    workers.drain()

    assert shown(api, response.json()["id"])["status"] == "active"


def test_a_refusal_that_comes_late_is_shown_on_the_account(api, sandbox, workers, impatient):
    bot = sandbox.new_bot()
    account_id = post(api, f"{bot.id}:{'a' * 35}").json()["id"]
    workers.drain()

    account = shown(api, account_id)
    assert (account["status"], account["login"]["problem"]["code"]) == ("logged_out", "wrong_token")
    assert not Secret.objects.exists()

    assert post(api, bot.token).json()["id"] == account_id


def test_a_start_sent_before_the_first_turn_subscribes(api, sandbox, workers, impatient):
    bot = sandbox.new_bot()
    tasks.advance_login.run(post(api, bot.token).json()["id"])
    sandbox.say(sandbox.add_people(1), bot.id, "/start")

    workers.drain()

    assert Subscription.objects.get().status == "subscribed"


def test_a_send_only_bot_never_subscribes_to_updates(api, sandbox, working):
    bot = sandbox.new_bot()

    assert post(api, bot.token, send_only=True).json()["send_only"]

    assert not sandbox.account(bot.id)["subscribed"]
    assert Holding.objects.get().pts is None


def test_a_login_goes_on_when_telegram_answers_again(api, sandbox, workers, impatient):
    bot = sandbox.new_bot()
    sandbox.fault(bot.id, method="updates.getState", drop="connection")
    account_id = post(api, bot.token).json()["id"]

    tasks.advance_login.run(account_id)
    assert shown(api, account_id)["login"]["problem"]["code"] == "unreachable"
    workers.drain(until=lambda: shown(api, account_id)["status"] == "active")

    assert sandbox.account(bot.id).items() >= {"logins": 1, "sessions": 1}.items()


def test_a_short_wait_is_sat_out(api, sandbox, workers, impatient):
    bot = sandbox.new_bot()
    sandbox.fault(bot.id, method=LOG_IN, error="FLOOD_WAIT_1")
    account_id = post(api, bot.token).json()["id"]

    workers.drain(until=lambda: shown(api, account_id)["status"] == "active")

    assert Event.objects.get(kind="account.logged_in").at >= Login.objects.get().wait_until


def test_starting_afresh_does_not_get_round_a_wait(api, other_api, sandbox, working):
    bot = sandbox.new_bot()
    sandbox.fault(bot.id, method=LOG_IN, error="FLOOD_WAIT_3600")
    account = post(api, bot.token).json()
    assert (account["status"], account["login"]["problem"]["code"]) == ("connecting", "flood_wait")

    assert api.post(f"accounts/{account['id']}/login/cancel/").status_code == 204

    assert api.every("accounts/") == []
    for client in (api, other_api):
        assert problem(post(client, bot.token), 409) == ("bot_token", "flood_wait")
    assert sandbox.account(bot.id)["logins"] == 0


def test_a_bot_is_connected_once_even_by_two_workspaces(api, other_api, sandbox, working):
    bot = sandbox.new_bot()
    post(api, bot.token)

    for client in (api, other_api):
        assert problem(post(client, bot.token), 409) == ("bot_token", "already_connected")

    assert other_api.every("accounts/") == []
    assert sandbox.account(bot.id)["sessions"] == 1


def test_the_plan_limits_accounts_and_a_removed_one_frees_its_place(
    api, workspace, sandbox, impatient
):
    workspace.plan = Plan.objects.create(name="One", accounts=1)
    workspace.save()
    first = post(api, sandbox.new_bot().token).json()["id"]
    second = sandbox.new_bot().token

    assert problem(post(api, second), 402)[1] == "too_many_accounts"

    api.delete(f"accounts/{first}/")
    assert post(api, second).status_code == 201


def test_a_new_token_brings_back_subscribers_waiting_messages_and_missed_stops(
    api, bot, subscribe, sandbox, workers, impatient
):
    stays, leaves = subscribe(bot, 2)
    revoked = sandbox.call("POST", f"/bots/{bot.telegram_id}/revoke", {"token": True})
    mailing = mail(bot, [stays, leaves])
    workers.drain()
    assert shown(api, bot.pk)["status"] == "logged_out"
    assert Alert.objects.get().resolved_at is None
    sandbox.say(leaves.telegram_id, bot.telegram_id, "/stop")

    assert post(api, revoked["token"]).json()["id"] == bot.pk
    workers.drain(until=lambda: not mailing.deliveries.filter(status="queued").exists())

    arrived = [m["to"] for m in sandbox.messages(bot.telegram_id) if m["text"] == "Hello"]
    assert arrived == [stays.telegram_id]
    assert Alert.objects.get().resolved_at is not None


def test_logging_in_again_ends_the_old_session_and_no_restriction(api, bot, sandbox, working):
    Account.objects.update(state="halted")
    again = f"accounts/{bot.pk}/login/"
    other = {"bot_token": sandbox.new_bot().token}
    assert problem(api.post(again, other)) == ("bot_token", "another_account")

    response = api.post(again, {"bot_token": sandbox.account(bot.telegram_id)["token"]})

    assert (response.json()["login"]["step"], response.json()["status"]) == ("done", "halted")
    wait_for(lambda: sandbox.account(bot.telegram_id)["sessions"] == 1)


def test_the_hook_runs_in_the_transaction_that_activates(api, sandbox, impatient, monkeypatch):
    def object_to(account):
        raise RuntimeError(account.state)

    monkeypatch.setattr(logins.logged_in, "_receivers", [object_to])
    account_id = post(api, sandbox.new_bot().token).json()["id"]

    with pytest.raises(RuntimeError, match="active"):
        tasks.advance_login.run(account_id)

    assert shown(api, account_id)["status"] == "connecting"
