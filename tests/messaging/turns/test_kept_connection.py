"""An account keeps one connection, and all kinds of work come to it."""

import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from celery.worker import state
from django.utils import timezone

from accounts import calls, nudges, vault
from accounts.models import Account, Call, Holding
from accounts.mtproto.methods import chats
from accounts.mtproto.values import Peer, Session
from accounts.roles import Role
from accounts.workspaces import jobs, shared_redis
from accounts.workspaces.jobs import sweeps, worker_threads
from accounts.workspaces.models import Alert
from accounts.workspaces.queues import Queue
from config.celery import app
from config.scheduler import Scheduler
from messaging import outbox, turns, wakeups
from messaging.audience.chats import syncs
from messaging.content import Message
from messaging.models import Mailing
from messaging.turns import placement
from tests.support.sending import mail, states
from tests.support.workers import wait_for
from warming import checks


@pytest.fixture
def declare(monkeypatch):
    """Makes a kind of call for this test alone."""
    monkeypatch.setattr(calls, "KINDS", dict(calls.KINDS))
    return lambda function: calls.kind(function.__name__)(function)


def counters(sandbox, account):
    return sandbox.account(account.telegram_id)


def wait_until_sent(mailing, count):
    wait_for(lambda: states(mailing) == {("sent", ""): count})


@pytest.mark.parametrize("send_only", [False, True])
def test_small_work_of_every_kind_opens_no_connection(
    connect, subscribe, sandbox, workers, scrape, photo, send_only
):
    bot = connect(send_only=send_only)
    before = counters(sandbox, bot)["connections_opened"]
    with workers.running():
        wait_for(lambda: nudges.holder(bot.pk) is Role.LISTEN)
        wait_until_sent(mail(bot, subscribe(bot, 5)), 5)
        single = outbox.queue_one(outbox.Send(bot, subscribe(bot)[0].pk, Message("Hi")))
        wait_until_sent(single.mailing, 1)
        checks.request(bot)
        syncs.ask(bot)
        wait_for(lambda: checks.of(bot).result == "ok" and not syncs.of(bot).pending)
        wait_until_sent(
            mail(bot, subscribe(bot), {"media": [{"id": photo.pk, "kind": "photo"}]}), 1
        )

    assert counters(sandbox, bot)["connections_opened"] == before + 1
    assert scrape()("pregon_connections_opened_total", account=bot.pk) == 1


def test_a_long_mailing_moves_the_account_there_and_back(
    bot, subscribe, sandbox, workers, monkeypatch
):
    Account.objects.update(messages_per_second=0.2)
    with workers.running():
        wait_for(lambda: nudges.holder(bot.pk) is Role.LISTEN)
        mailing = mail(bot, subscribe(bot, 20))
        wait_for(lambda: nudges.holder(bot.pk) is Role.BULK)
        Account.objects.update(messages_per_second=30)
        wait_until_sent(mailing, 20)
        wait_until_sent(mail(bot, subscribe(bot, 2)), 2)
        assert nudges.holder(bot.pk) is Role.BULK
        monkeypatch.setattr(placement, "STAY_SECONDS", 0)
        wait_for(lambda: Holding.objects.get().connections_opened == 3)
        assert nudges.holder(bot.pk) is Role.LISTEN

    assert len(sandbox.messages(bot.telegram_id)) == 22
    assert sandbox.violations() == []


def test_a_long_mailing_begins_only_after_the_move(bot, subscribe, sandbox, workers, monkeypatch):
    monkeypatch.setattr(placement, "BEGINS_WITHIN", timedelta(minutes=1))
    Account.objects.update(messages_per_second=0.2)
    with workers.running():
        wait_for(lambda: Holding.objects.get().connections_opened == 1)
        mail(bot, subscribe(bot, 20))
        wait_for(lambda: sandbox.messages(bot.telegram_id))
        assert nudges.holder(bot.pk) is Role.BULK
        assert Holding.objects.get().connections_opened == 2


def test_a_mailing_of_unknown_size_waits_until_it_proves_short(
    bot, subscribe, workers, monkeypatch
):
    monkeypatch.setattr(placement, "BEGINS_WITHIN", timedelta(minutes=1))
    with workers.running():
        wait_for(lambda: nudges.holder(bot.pk) is Role.LISTEN)
        growing = mail(bot, subscribe(bot, 2), expanded=False)
        wait_until_sent(mail(bot, subscribe(bot, 2)), 2)
        assert states(growing) == {("queued", ""): 2}
        Mailing.objects.filter(pk=growing.pk).update(expanded=True)
        wakeups.wake_mailing(growing)
        wait_until_sent(growing, 2)
        assert nudges.holder(bot.pk) is Role.LISTEN


def test_a_long_mailing_begins_where_it_is_if_no_bulk_worker_comes(
    bot, subscribe, sandbox, workers, monkeypatch
):
    Account.objects.update(messages_per_second=0.2)
    with workers.running():
        wait_for(lambda: nudges.holder(bot.pk) is Role.LISTEN)
        monkeypatch.setattr(jobs.named("messaging.serve_bulk"), "run", lambda account_id: None)
        mail(bot, subscribe(bot, 20))
        wait_for(lambda: sandbox.messages(bot.telegram_id))
        assert nudges.holder(bot.pk) is Role.LISTEN


def test_one_job_gives_up_its_thread_for_each_that_waits(monkeypatch):
    def asks(job):
        task = SimpleNamespace(request=SimpleNamespace(id=job))
        monkeypatch.setattr(worker_threads, "current_task", task)
        return worker_threads.give_up_thread()

    monkeypatch.setattr(worker_threads, "total", 3)
    monkeypatch.setattr(state, "requests", dict.fromkeys("abc"))
    assert not asks("a")
    state.requests["d"] = None
    assert [asks("a"), asks("b")] == [True, False]
    del state.requests["a"]
    assert not asks("b")


def test_a_call_that_fails_or_hangs_holds_up_nothing_else(
    bot, subscribe, sandbox, workers, declare, settings
):
    tries, members, go_on = [], {}, threading.Event()
    inside, outside = sandbox.add_people(2, started=bot.telegram_id)
    chat = sandbox.add_chat("supergroup", bot.telegram_id, members=[inside], quiet=True)

    @declare
    def broken(call, telegram):
        tries.append(call.failures)
        raise ZeroDivisionError

    @declare
    def slow(call, telegram):
        go_on.wait(60)

    @declare
    def membership(call, telegram):
        members[int(call.key)] = chats.is_member(telegram, Peer(chat), Peer(int(call.key)))

    with workers.running():
        try:
            broken.request(bot)
            slow.request(bot)
            membership.request_many(bot, {inside: {}, outside: {}})
            wait_until_sent(mail(bot, subscribe(bot, 2)), 2)
            wait_for(lambda: [call.kind for call in Call.objects.all()] == ["slow"])
        finally:
            go_on.set()

    assert members == {inside: True, outside: False}
    assert tries == list(range(len(settings.RETRY_SECONDS) + 1))
    assert Holding.objects.get().connections_opened == 1


def test_a_request_that_comes_while_its_call_runs_is_not_lost(bot, workers, declare):
    seen = []

    @declare
    def counting(call, telegram):
        seen.append((call.arguments["n"], dict(call.progress)))
        calls.save_progress(call, page=2)
        if len(seen) == 1:
            counting.request(bot, n=3)

    counting.request(bot, n=1)
    counting.request(bot, n=2)
    workers.drain()

    assert seen == [(2, {}), (3, {})]
    assert not Call.objects.exists()


@pytest.mark.parametrize("seconds", [1, 3600])
def test_a_sync_goes_on_from_its_page_after_a_wait(connect, sandbox, workers, seconds):
    user = connect("user")
    oldest = sandbox.add_chat("channel", user.telegram_id, quiet=True)
    sandbox.add_people(1900, started=user.telegram_id)
    sandbox.settings(dialog_wait_seconds=seconds)
    syncs.ask(user)

    workers.drain()
    if seconds > 1:
        assert syncs.of(user).pending
        assert list(Holding.objects.get().method_waits) == ["functions.messages.GetDialogs"]
        # Another holder, which knows of the wait, and then the hour is over.
        Call.objects.update(due_at=timezone.now())
        workers.drain()
        assert syncs.of(user).pending
        sandbox.call("DELETE", "/faults", {})
        Holding.objects.update(method_waits={})
        Call.objects.update(due_at=timezone.now())
        workers.drain()

    user.refresh_from_db()
    assert not syncs.of(user).pending
    assert user.rights.get().chat.telegram_id == oldest
    assert (user.wait_until, user.episodes.count()) == (None, 0)
    found = counters(sandbox, user)
    assert (found["method_waits"], found["calls_during_wait"]) == (1, 0)


@pytest.mark.parametrize(
    "fault",
    [
        {"error": "FLOOD_SKIP_FAILED_WAIT"},
        {"error": "USER_MIGRATE_4"},
        {"transport_error": -404},
        {"transport_error": -404, "method": "initConnection", "times": 2},
    ],
    ids=str,
)
def test_passing_trouble_costs_neither_the_login_nor_a_message(
    bot, subscribe, sandbox, workers, fault
):
    sandbox.fault(bot.telegram_id, **fault)
    mailing = mail(bot, subscribe(bot, 3))

    workers.drain(until=lambda: states(mailing) == {("sent", ""): 3})

    bot.refresh_from_db()
    assert (bot.status, bot.episodes.count()) == ("active", 0)
    assert len(sandbox.messages(bot.telegram_id)) == 3
    assert Session.from_bytes(vault.get(bot, vault.SESSION)).dc_id == counters(sandbox, bot)["dc"]
    assert sandbox.violations() == []


@pytest.mark.parametrize(
    ("fault", "least"), [({"transport_error": -429}, 20), ({"error": "FLOOD_WAIT_3600"}, 3500)]
)
def test_an_account_that_connects_too_often_stays_away(bot, sandbox, settings, fault, least):
    settings.RETRY_SECONDS = [1]
    sandbox.fault(bot.telegram_id, method="initConnection", **fault)

    turns.serve(bot, Role.LISTEN)
    turns.serve(bot, Role.URGENT)

    holding = Holding.objects.get()
    assert holding.connections_opened == 1
    assert (holding.dial_at - timezone.now()).total_seconds() > least
    assert not bot.episodes.exists()


def test_a_catch_up_that_keeps_failing_alerts_until_it_works(bot, sandbox, workers):
    sandbox.fault(bot.telegram_id, method="updates.getDifference", error="INTERNAL", times=1000)
    deaf = Alert.objects.filter(key=f"account:{bot.pk}:deaf", resolved_at=None)

    workers.drain(until=deaf.exists)
    sandbox.call("DELETE", "/faults", {})
    workers.drain(until=lambda: not deaf.exists())


def test_beat_starts_only_the_sweeps_that_have_work(bot, subscribe, workers):
    everything = list(jobs.CONDITIONAL)
    assert sweeps.with_work(everything) == ["messaging.attend_accounts"]
    with workers.running():
        wait_for(lambda: sweeps.with_work(everything) == [])

    syncs.ask(bot)
    mail(bot, subscribe(bot))

    assert set(sweeps.with_work(everything)) >= {
        "messaging.attend_accounts",
        "messaging.chat_sync.wake_syncs",
        "messaging.settle_mailings",
    }


def test_beat_finds_an_account_that_nobody_holds(bot, workers):
    beat = Scheduler(app)
    waiting = shared_redis.key(f"waiting:{Queue.BACKGROUND}")

    def started():
        beat.tick()
        return shared_redis.client().hexists(waiting, "messaging.attend_accounts")

    try:
        wait_for(started)
        assert not shared_redis.client().hexists(waiting, "campaigns.wake_unattended")
    finally:
        beat.close()
